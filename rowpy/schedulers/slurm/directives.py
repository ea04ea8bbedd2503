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
    "D": "chdir",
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
# Short options that take no value, so that another may follow in the same word.
_FLAGS = "HOQsvW"
# The long options that matter. sbatch also takes any start of one that no other option shares.
_LONG = (
    *_SHORT.values(),
    *("comment", "cpus-per-gpu", "exclusive", "gpus-per-node", "gpus-per-task", "gres"),
    *("mem", "mem-per-cpu", "mem-per-gpu", "ntasks-per-gpu", "ntasks-per-node", "spread-job"),
)
_PIECE = re.compile(
    r"""
      (?P<gap> \s+ | \#.* )
    | " (?P<double> (?: \\. | [^"\\] )* ) "
    | ' (?P<single> (?: \\. | [^'\\] )* ) '
    | (?P<bare> \\.? | [^\s#"'\\]+ )
    | (?P<unclosed> . )
    """,
    re.ASCII | re.VERBOSE,
)


def directive(option: str, value: object = None) -> str:
    """The text after #SBATCH that gives the option exactly this value."""
    if value is None:
        return f"--{option}"
    text = str(value)
    if not re.fullmatch(r"[\w%+,./:=@-]+", text, re.ASCII):
        text = '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
    return f"--{option}={text}"


class Directives:
    """The text of some #SBATCH lines, and what they set."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.options: dict[str, str] = {}

    def add(self, option: str, value: object = None) -> None:
        self.lines.append(directive(option, value))
        self.options[option] = "" if value is None else str(value)

    def add_written(self, lines: Iterable[str]) -> None:
        """Lines from a user's file, which stay as they are."""
        written = [line for line in lines if line.strip()]
        self.lines += written
        self.options |= options_in(written)


def split_words(line: str) -> list[str]:
    """Raises ValueError for an unclosed quote."""
    words: list[list[str]] = [[]]
    for piece in _PIECE.finditer(line):
        if piece["unclosed"]:
            raise ValueError(f"{line[:200]!r} has an unclosed quote")
        if piece["gap"]:
            words.append([])
        else:
            words[-1].append(re.sub(r"\\(.?)", r"\1", piece[str(piece.lastgroup)]))
    return ["".join(pieces) for pieces in words if pieces]


def options_in(lines: Iterable[str]) -> dict[str, str]:
    """Each option's last value, by long name; empty for a flag."""
    options, waiting = {}, None
    for word in (word for line in lines for word in split_words(line)):
        if word.startswith("--"):
            written, equals, value = word[2:].partition("=")
            name = _in_full(written)
            options[name], waiting = value, None if equals else name
        elif word.startswith("-"):
            letters = word[1:].lstrip(_FLAGS) or word[-1]
            name = _SHORT.get(letters[0], letters[0])
            options[name], waiting = letters[1:], None if letters[1:] else name
        elif waiting:
            options[waiting], waiting = word, None
    return options


def _in_full(name: str) -> str:
    starting_so = [option for option in _LONG if option.startswith(name)]
    return starting_so[0] if len(starting_so) == 1 else name
