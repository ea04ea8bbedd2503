"""Adds to a setup and a command what templates/runtime/strict.sh needs to see every failure.

bash reports a pipe's last part alone. With `pipefail` it would also fail `seq 9999 | head -n 1`
and change which branch an `if` takes, so each pipe is followed by a check that keeps its status.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from rowpy.config.conditions import MAXIMUM_NESTING
from rowpy.config.shell_text import outlines
from rowpy.scripts.statements import Span, Statements
from rowpy.support.errors import PlanError
from rowpy.support.quoting import quote, words

_MODULE_FUNCTIONS = {"module", "ml"}
_VARIABLE = re.compile(r'\$\{\w+(?:\[.\])?\+"([^"]*)"\}')
"""How a placeholder stands in a script."""
_SETS_E = re.compile(r"set\s(?:.*\s)?([-+])(?:\w*e\w*|\w*o\s+errexit)(?!\S)")
_LONGEST_QUOTATION = 200


class Checks:
    """For one script."""

    def __init__(self, action: str, strict: bool) -> None:
        self._action, self._strict = action, strict
        self._pipes: list[str] = []
        self._functions: list[str] = []
        self.has_parts = False
        """Whether anything in the command can fail without the last line's status showing it."""

    def add_to_setup(self, text: str) -> str:
        return self._add_to(text, numbered=False)

    def add_to_command(self, text: str) -> str:
        self.has_parts = self._strict and bool(self._functions or re.search(r"[\n;&|(`]", text))
        return self._add_to(text, numbered=True)

    def settings(self) -> Iterator[str]:
        if self._pipes:
            yield f"rowpy_pipes=({words(self._pipes)})"
        if self._functions:
            yield f"rowpy_functions={quote(' '.join(self._functions))}"

    def _add_to(self, text: str, numbered: bool) -> str:
        if not self._strict:
            return text
        try:
            text, pipes, functions = _checked(text, len(self._pipes), numbered)
        except (ValueError, RecursionError):
            raise PlanError(
                f"The command or setup of '{self._action}' is nested deeper than the limit of "
                f"{MAXIMUM_NESTING}."
            ) from None
        self._pipes += pipes
        self._functions += functions
        return text


@lru_cache(maxsize=256)  # every local job has a script of its own
def _checked(text: str, first_number: int, numbered: bool) -> tuple[str, list[str], list[str]]:
    insertions: list[tuple[int, str]] = []
    pipes: list[str] = []
    functions: list[str] = []
    scopes = outlines(text)
    for start, outline in scopes.items():
        found, scope = Statements(outline), _Scope(text, start, outline)
        functions += (name for name in found.functions if name not in _MODULE_FUNCTIONS)
        for pipe in found.pipes:
            next_lines = "".join(scope.text[pipe.end : pipe.end + 400].split("\n")[:2])
            if "PIPESTATUS" not in next_lines:  # else the user checks the parts
                always = " always" if pipe.decides and not start else ""
                scope.follow(pipe, f"rowpy_check_pipe {first_number + len(pipes)}{always}")
                line = text.count("\n", 0, start + pipe.start) + 1
                pipes.append(f"line {line}: " * numbered + _quotation(scope.text_of(pipe)))
        scope.heed_set_e(found.commands)
        scope.track_background(found)
        insertions += ((start + place, insertion) for place, insertion in scope.insertions)
        for test in (c for c in found.commands if scope.text.startswith("((", c.start)):
            # bash forgets inside a substitution here that the status is being tested.
            inner = (s for s in scopes if test.start < s - start < test.end and text[s] != "<")
            insertions += ((place, "rowpy_lenient=1; ") for place in inner)
    pieces, position = [], 0
    for place, insertion in sorted(insertions, key=lambda each: each[0]):
        pieces += [text[position:place], insertion]
        position = place
    return "".join(pieces) + text[position:], pipes, functions


class _Scope:
    """The whole text, or one substitution in it."""

    def __init__(self, text: str, start: int, outline: str) -> None:
        self.text, self._outline = text[start : start + len(outline)], outline
        self.insertions: list[tuple[int, str]] = []
        # In a substitution, bash 5.2 loses the first semicolon after a here-document.
        self._loses_semicolons = start > 0 and bool(re.search(r"(?<!<)<<(?!<)", self.text))

    def text_of(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def follow(self, span: Span, check: str) -> None:
        ending = (span.end, f"; {check}; }}")
        if self._loses_semicolons:
            rest = self._outline[span.end :]
            gap = len(rest) - len(rest.lstrip())  # it holds the lines of any here-document
            if "\n" in rest[:gap]:
                ending = (span.end + gap, f"\n{check}\n}}\n")
            elif "<<" not in self.text[self._outline.rfind("\n", 0, span.start) + 1 : span.end]:
                ending = (span.end, f"\n{check}\n}}")
            else:
                return
        self.insertions += [(span.start, "{ "), ending]

    def heed_set_e(self, commands: list[Span]) -> None:
        """After `set +e`, the user reads the statuses."""
        found = [(c, sets[1]) for c in commands if (sets := _SETS_E.match(self.text_of(c)))]
        for command, sign in found if any(sign == "+" for _, sign in found) else ():
            self.follow(command, "rowpy_lenient=1" if sign == "+" else "rowpy_lenient=")

    def track_background(self, found: Statements) -> None:
        waits = any(self.text_of(command) == "wait" for command in found.commands)
        if waits and "disown" not in self.text and not self._loses_semicolons:
            self.insertions += ((place, " rowpy_started; ") for place in found.ampersands)


def _quotation(text: str) -> str:
    return " ".join(_VARIABLE.sub(r"\1", text).replace("\\\n", " ").split())[:_LONGEST_QUOTATION]
