"""An action's command, with its placeholders turned into shell variables."""

import re
from functools import lru_cache

from msgspec import Struct

from rowpy.config.actions import Action
from rowpy.config.shell_text import Context, rewrite
from rowpy.support.errors import ConfigError

_NAMES = ("directory", "directories", "workspace_path")


class Command(Struct, frozen=True):
    text: str
    each_directory: bool
    """True for {directory}, false for {directories}."""
    pointers: tuple[str, ...]
    """The values that it uses. The first is in the variable value_0."""
    in_arithmetic: frozenset[str]
    """Placeholders that bash would evaluate, which therefore must be whole numbers."""


def command_of(action: Action) -> Command:
    try:
        return parse_command(action.command)
    except ValueError as error:
        raise ConfigError(f"workflow.toml: the command of '{action.name}' {error}") from None


@lru_cache(maxsize=256)
def parse_command(text: str) -> Command:
    written: list[str] = []
    rewrite(text, lambda found, _: written.append(found[1]))
    for word in written:
        _refuse_near_miss(word)
    each_directory = "directory" in written
    if each_directory == ("directories" in written):
        problem = "both {directory} and" if each_directory else "neither {directory} nor"
        raise ValueError(
            f"holds {problem} {{directories}}. "
            "Use the first to run once for each directory, or the second to run once with all."
        )
    pointers: list[str] = []
    in_arithmetic = set()

    def replace(found: re.Match[str], context: Context) -> str | None:
        word = variable = found[1]
        if word not in _NAMES:
            # {/a,/b} is brace expansion, and {/x/ {...}} an awk rule.
            if not (word == "" or word.startswith("/")) or ",/" in word or word.endswith("/ "):
                return None
            if not each_directory:
                if re.match(r"/\w", word):
                    raise ValueError(
                        f"holds {found[0]}, which needs {{directory}} to have a value."
                    )
                return None
            if word not in pointers:
                pointers.append(word)
            variable = f"value_{pointers.index(word)}"
        if context == "arithmetic":
            in_arithmetic.add(word)
        if word == "directories":
            alone = found.string[found.start() - 1 : found.end() + 1] == f'"{found[0]}"'
            separate = context == "bare" or (context == "double" and alone)
            variable = "directories[@]" if separate else "directories[*]"
        return _reference(variable, context)

    return Command(
        rewrite(text, replace), each_directory, tuple(pointers), frozenset(in_arithmetic)
    )


def _reference(variable: str, context: Context) -> str:
    if context in ("document", "arithmetic"):
        return f"${{{variable}}}"
    # This form is one word both bare and inside double quotes.
    word = (
        f'${{{variable}+"${{{variable}}}"}}'
        if "[" in variable
        else f'${{{variable}+"${variable}"}}'
    )
    return {"single": f"'{word}'", "ansi": f"'{word}$'"}.get(context, word)


def _refuse_near_miss(word: str) -> None:
    if word in _NAMES or not re.fullmatch(r"[\w -]{6,24}", word):
        return
    from difflib import get_close_matches

    if close := get_close_matches(word.strip().lower(), _NAMES, n=1, cutoff=0.85):
        raise ValueError(f"holds {{{word}}}, which is no placeholder. Did you mean {{{close[0]}}}?")
