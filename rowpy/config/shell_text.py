"""Finds the placeholders in a command, and the kind of shell quoting around each one.

Values reach the shell in variables, so misjudged quoting can garble a value but never run it.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from rowpy.config.conditions import MAXIMUM_NESTING

Quoting = Literal[
    "bare",
    "parameter",  # inside ${...}, where quotes count and comments do not
    "double",
    "single",
    "ansi",  # $'...'
    "document",
    "verbatim",  # a here-document with a quoted delimiter
    "arithmetic",
]


class Slot(NamedTuple):
    """A placeholder, where it stands."""

    word: str
    quoting: Quoting
    evaluated: bool
    """Whether bash reads it as arithmetic, where even the text of a variable is code."""
    fills_quotes: bool


class _Frame(NamedTuple):
    quoting: Quoting
    closer: str | None = None
    """A pattern for the text that ends this stretch of quoting."""
    in_test: bool = False
    is_substitution: bool = False
    start: int = 0
    """Where the innermost command substitution around it begins."""

    @property
    def is_code(self) -> bool:
        return self.quoting == "bare" and not self.in_test


_WORD_START = r"(?<![^\s;&|(])"
_COMMAND_START = r"(?<![^\n;&|(])[ \t]*(?:(?:do|then|else|\{)[ \t]+)?"
_BRACES = re.compile(r"(?<!\$)\{([^{}\n]*)\}")
_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)""")
_NUMERIC_TEST = r"-(?:eq|ne|lt|le|gt|ge)"

# The patterns that open a frame. The first that matches wins.
_EXPANSIONS = {
    r"\$\(\(": _Frame("arithmetic", r"\)\)"),
    r"\$\[": _Frame("arithmetic", r"\]"),
    r"\$\{(?:\w+|[@*])(?:\[[@*0-9]+\])?:(?![-=?+])": _Frame("arithmetic", r"\}"),  # a slice
    r"\$\{[#!]?\w+\[": _Frame("arithmetic", r"\]\}?"),  # a subscript
    r"\$\(": _Frame("bare", r"\)", is_substitution=True),
    "`": _Frame("bare", "`", is_substitution=True),
}
_UNQUOTED = {
    **_EXPANSIONS,
    r"\$\{": _Frame("parameter", r"\}"),
    r"\$'": _Frame("ansi", "'"),
    "'": _Frame("single", "'"),
    '"': _Frame("double", '"'),
}
_QUOTED = {
    **_EXPANSIONS,
    r"\$\{\w+[#%/]": _Frame("parameter", r"\}"),  # in a pattern, quotes count again
    r"\$\{": _Frame("double", r"\}"),
}
_OPENERS: dict[Quoting, dict[str, _Frame]] = {
    "bare": {
        **_UNQUOTED,
        r"\(\(": _Frame("arithmetic", r"\)\)"),
        r"\(": _Frame("bare", r"\)"),
        rf"{_WORD_START}\[\[(?=\s)": _Frame("bare", r"(?<=\s)\]\]", in_test=True),
        rf"{_COMMAND_START}\w+\[(?=[^]\n]{{1,200}}\]\+?=)": _Frame("arithmetic", r"\]"),  # a[i]=x
        # The lone ) after a case pattern closes nothing.
        rf"{_WORD_START}case(?=\s[^\n;]{{1,200}}\sin\s)": _Frame("bare", rf"{_WORD_START}esac\b"),
    },
    "arithmetic": {
        **_EXPANSIONS,
        r"\$\{": _Frame("arithmetic", r"\}"),
        r"\(": _Frame("arithmetic", r"\)"),
        r"\[": _Frame("arithmetic", r"\]"),
    },
    "parameter": _UNQUOTED,
    "double": {**_QUOTED, '"': _Frame("double", '"')},
    "document": _QUOTED,
}


def split(command: str, is_placeholder: Callable[[str], bool]) -> list[str | Slot]:
    """The command's text, with a Slot for each placeholder that stands outside comments."""
    return _Scanner(command, is_placeholder, [_Frame("bare")]).run()


def outlines(command: str) -> dict[int, str]:
    """The command and each substitution in it, by where they begin, with only the syntax left.

    Quoted text and expansions become underscores. Comments and here-documents become spaces.
    """
    scanner = _Scanner(command, lambda _: False, [_Frame("bare")])
    scanner.run()
    return {start: "".join(characters) for start, characters in scanner.outlines.items()}


@cache
def _marks(quoting: Quoting, closer: str | None) -> re.Pattern[str]:
    """Matches the next text that matters, in a group whose name says what it is."""
    marks = {"close": closer} if closer else {}
    marks["brace"] = r"\{"
    marks["escape"] = r"\\[\\{]" if quoting in ("single", "verbatim") else r"\\."
    for number, opener in enumerate(_OPENERS.get(quoting, ())):
        marks[f"open{number}"] = opener
    if quoting == "bare":
        marks |= {"skip": rf"{_WORD_START}#[^\n]*|<<<", "document": "<<", "newline": r"\n"}
    return re.compile("|".join(f"(?P<{name}>{mark})" for name, mark in marks.items()), re.DOTALL)


class _Scanner:
    def __init__(
        self, text: str, is_placeholder: Callable[[str], bool], frames: list[_Frame]
    ) -> None:
        self.text, self.is_placeholder, self.frames = text, is_placeholder, frames
        self.position = 0
        self.pieces: list[str | Slot] = []
        self.documents: dict[int, list[tuple[int, re.Match[str]]]] = {}
        self.offset = 0
        """Where the text begins in the whole command."""
        self.outlines: dict[int, list[str]] = {}

    def run(self) -> list[str | Slot]:
        while mark := _marks(*self.frames[-1][:2]).search(self.text, self.position):
            if len(self.frames) > MAXIMUM_NESTING:
                raise ValueError(f"is nested deeper than the limit of {MAXIMUM_NESTING}.")
            self._outline(self.text[self.position : mark.start()])
            self._copy_to(mark.start())
            self._handle(str(mark.lastgroup), mark)
        self._outline(self.text[self.position :])
        self._copy_to(len(self.text))
        return self.pieces

    def _handle(self, kind: str, mark: re.Match[str]) -> None:
        frame = self.frames[-1]
        if kind == "brace" and (found := self._placeholder_at(mark.start())):
            self.pieces.append(self._slot(found))
            self.position = found.end()
            return
        if kind == "document" and (header := _DOCUMENT.match(self.text, mark.start())):
            self._waiting_documents().append((len(self.pieces), header))
            mark = header
        elif kind == "escape":
            self._outline("  " if mark[0] == "\\\n" else "")
            shell_drops_it = frame.quoting in ("bare", "parameter")
            if not shell_drops_it and self._placeholder_at(mark.end() - 1):
                self.position += 1
        elif kind == "close":
            self._outline("" if frame.is_substitution else mark[0])
            self.frames.pop()
        elif kind.startswith("open"):
            inner = list(_OPENERS[frame.quoting].values())[int(kind.removeprefix("open"))]
            same_test = frame.in_test and not inner.is_substitution
            start = self.offset + mark.end() if inner.is_substitution else frame.start
            self.frames.append(inner._replace(in_test=inner.in_test or same_test, start=start))
            is_assignment = inner.closer == r"\]" and "$" not in mark[0]  # after any `do` or `{`
            if is_assignment or (inner.is_code and not inner.is_substitution):
                self._outline(mark[0], frame)
        else:
            self._outline(" " * len(mark[0]) if mark[0][0] == "#" else mark[0])
        self._copy_to(mark.end())
        if kind == "newline":
            for place, header in self._waiting_documents():
                self._document_body(place, header)
            self._waiting_documents().clear()

    def _outline(self, syntax: str, frame: _Frame | None = None) -> None:
        """Put this in the outline, at the present position."""
        frame = frame or self.frames[-1]
        if frame.is_code:
            characters = self.outlines.setdefault(frame.start, [])
            characters += "_" * (self.offset + self.position - frame.start - len(characters))
            characters += syntax

    def _waiting_documents(self) -> list[tuple[int, re.Match[str]]]:
        """The << headers whose bodies start on the next line, each with its place in `pieces`.

        A line that ends inside $(...) starts only the bodies of that substitution.
        """
        return self.documents.setdefault(sum(frame.is_substitution for frame in self.frames), [])

    def _placeholder_at(self, position: int) -> re.Match[str] | None:
        found = _BRACES.match(self.text, position)
        return found if found and self.is_placeholder(found[1]) else None

    def _slot(self, found: re.Match[str]) -> Slot:
        frame = self.frames[-1]
        before = self.text[max(0, found.start() - 40) : found.start()]
        after = self.text[found.end() : found.end() + 40]
        in_numeric_test = frame.in_test and bool(
            re.search(rf"\s{_NUMERIC_TEST}\s+\S*$", before)
            or re.match(rf"\S*\s+{_NUMERIC_TEST}\s", after)
        )
        return Slot(
            word=found[1],
            quoting=frame.quoting,
            evaluated=frame.quoting == "arithmetic" or in_numeric_test,
            fills_quotes=frame.quoting == "double" and before[-1:] == after[:1] == '"',
        )

    def _document_body(self, header_place: int, header: re.Match[str]) -> None:
        delimiter = re.sub(r"""['"\\]""", "", header[2])
        indent = r"\t*" if header[1] else ""
        last_line = re.compile(rf"^{indent}{re.escape(delimiter)}$", re.MULTILINE)
        end = last_line.search(self.text, self.position)
        body = self.text[self.position : end.start() if end else None]
        ending = end[0] if end else ""
        quoted = delimiter != header[2]
        frames = [*self.frames, _Frame("verbatim" if quoted else "document")]
        inner = _Scanner(body, self.is_placeholder, frames)
        inner.offset, inner.outlines = self.offset + self.position, self.outlines
        pieces = inner.run()
        self._outline(" " * (len(body) + len(ending)))
        self.position += len(body) + len(ending)
        if quoted and any(isinstance(piece, Slot) for piece in pieces):
            # A quoted document expands nothing, so it becomes an unquoted one with escapes.
            plain = re.sub(r"\W", "_", delimiter) or "END"
            self.pieces[header_place] = f"<<{header[1]}{plain}"
            pieces = [_escape(piece) if isinstance(piece, str) else piece for piece in pieces]
            ending = plain if end else ""
        self.pieces += [*pieces, ending]
        self._outline(self.text[self.position : self.position + 1])
        self._copy_to(self.position + 1)

    def _copy_to(self, end: int) -> None:
        self.pieces.append(self.text[self.position : end])
        self.position = end


def _escape(text: str) -> str:
    return re.sub(r"[\\$`]", r"\\\g<0>", text)
