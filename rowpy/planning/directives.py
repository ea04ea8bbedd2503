"""Reads and writes #SBATCH lines, whose quoting rules are not the shell's."""

import re
from collections.abc import Iterable

# sbatch's short options that matter to rowpy. Each takes a value.
_SHORT = {
    "a": "array",
    "A": "account",
    "c": "cpus-per-task",
    "C": "constraint",
    "d": "dependency",
    "e": "error",
    "G": "gpus",
    "J": "job-name",
    "M": "clusters",
    "n": "ntasks",
    "N": "nodes",
    "o": "output",
    "p": "partition",
    "q": "qos",
    "t": "time",
    "x": "exclude",
}
_PIECE = re.compile(
    r"""(\s+)|(#.*)|"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|(\\.?|[^\s#"'\\]+)|(.)"""
)


def directive(option: str, value: object = None) -> str:
    """The text after #SBATCH that gives the option exactly this value."""
    if value is None:
        return f"--{option}"
    text = str(value)
    if not re.fullmatch(r"[\w%+,./:=@-]+", text, re.ASCII):
        text = '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
    return f"--{option}={text}"


def split_words(line: str) -> list[str]:
    """Raises ValueError for an unclosed quote."""
    words, between = [], True
    for piece in _PIECE.finditer(line):
        if piece[6]:
            raise ValueError(f"{line!r} has an unclosed quote")
        if piece[1] or piece[2]:
            between = True
            continue
        if between:
            words.append("")
        words[-1] += re.sub(r"\\(.)", r"\1", piece[piece.lastindex or 0])
        between = False
    return words


def options_in(lines: Iterable[str]) -> dict[str, str]:
    """Each option's last value, by long name; empty for a flag."""
    options, waiting = {}, None
    for word in (word for line in lines for word in split_words(line)):
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            name = "clusters" if name == "cluster" else name
            options[name], waiting = value, None if equals else name
        elif word.startswith("-"):
            name = _SHORT.get(word[1:2], word[1:2])
            options[name], waiting = word[2:], None if word[2:] else name
        elif waiting:
            options[waiting], waiting = word, None
    return options
