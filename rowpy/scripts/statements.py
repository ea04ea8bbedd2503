"""Finds the pipes, functions and simple commands in a piece of bash."""

import re
from collections.abc import Collection

from msgspec import Struct

_TOKEN = re.compile(r"\n|;;&?|;&|&&|\|\||\|&|(?:[<>]&|>\||&>|[^\s;&|()])+|\S")
_SEPARATORS = {"\n", ";", "&"}
_CASE_BREAKS = {";;", ";;&", ";&"}
_ENDS_A_COMMAND = {*_SEPARATORS, *_CASE_BREAKS, "&&", "||", "|", "|&", ")", ""}
_CLOSERS = {"{": "}", "(": ")", "if": "fi"} | dict.fromkeys(
    ["for", "select", "while", "until"], "done"
)
_CARRIES_NO_STATUS = {*_CLOSERS.values(), "esac", "\n", ";", ";;"}
_WRITES = re.compile(r"(?<![2&])>+(?![&>]|\s*/dev/)|\btee\b")
_GIVES_UP = re.compile(r"\b(?:exit(?!\s+0\b)|false)\b")


class Span(Struct):
    start: int
    end: int


class Pipe(Span):
    decides: bool = False
    """bash takes its status for tested, and yet a failure of it is meant to fail the command."""


class Statements:
    """Reads an outline from `shell_text.outlines`. Whether it is valid bash is left to bash."""

    def __init__(self, outline: str) -> None:
        self.pipes: list[Pipe] = []
        self.functions: list[str] = []
        self.commands: list[Span] = []
        """The simple ones."""
        self.writers: list[Span] = []
        """The pipelines that have a >(...), which can outlast them."""
        self.background: list[Span] = []
        """The pipelines that an & follows."""
        self.ampersands: list[int] = []
        """Where each & that starts a command in the background ends."""
        self._outline, self._place, self._has_writer = outline, 0, False
        self._tokens = list(_TOKEN.finditer(outline))
        self._last = len(self._tokens)
        while self._last and self._tokens[self._last - 1][0] in _CARRIES_NO_STATUS:
            self._last -= 1
        self._statements(())

    def _next(self, ahead: int = 0) -> str:
        place = self._place + ahead
        return self._tokens[place][0] if place < len(self._tokens) else ""

    def _take(self, *wanted: str) -> bool:
        found = self._next() in wanted
        self._place += found
        return found

    def _skip_newlines(self) -> None:
        while self._take("\n"):
            pass

    def _span_from(self, place: int) -> Span:
        return Span(self._tokens[place].start(), self._tokens[self._place - 1].end())

    def _statements(self, closers: Collection[str]) -> None:
        while (token := self._next()) and token not in closers:
            if token in _ENDS_A_COMMAND or token in ("then", "elif", "else", "do"):
                self.ampersands += [self._tokens[self._place].end()] if token == "&" else []
                self._place += 1
            else:
                self._list()

    def _list(self) -> None:
        """Pipelines joined by && and ||."""
        before_and: list[Pipe] = []
        last = self._pipeline()
        while (operator := self._next()) in ("&&", "||"):
            self._place += 1
            self._skip_newlines()
            before_and += [last] if last else []
            first, last = self._place, self._pipeline()
            if operator == "||":
                alternative = self._span_from(min(first, self._place - 1))
                gives_up = _GIVES_UP.search(self._outline, alternative.start, alternative.end)
                while before_and:
                    before_and.pop().decides = bool(gives_up)
        is_last = self._place >= self._last and self._next() != "&"
        is_condition = bool({self._next(), self._next(1)} & {"then", "do"})
        for pipe in before_and:  # the last line's status counts, and so does a file's content
            writes = _WRITES.search(self._outline, pipe.start, pipe.end)
            pipe.decides = is_last or bool(writes and not is_condition)

    def _pipeline(self) -> Pipe | None:
        inverted, first, parts = self._take("!"), self._place, 1
        outer_has_writer, self._has_writer = self._has_writer, False
        if self._take("time"):
            self._take("-p")
        self._command()
        while self._take("|", "|&"):
            self._skip_newlines()
            self._command()
            parts += 1
        has_writer, self._has_writer = self._has_writer, outer_has_writer
        if self._place == first:
            return None
        span = self._span_from(first)
        self.background += [span] if self._next() == "&" else []
        self.writers += [span] if has_writer and self._tokens[first][0] != "exec" else []
        if parts == 1 or inverted:
            return None
        self.pipes.append(Pipe(span.start, span.end))
        return self.pipes[-1]

    def _command(self) -> None:
        first, word = self._place, self._next()
        if word in _ENDS_A_COMMAND:
            return
        has_parentheses = (self._next(1), self._next(2)) == ("(", ")")
        if word == "function" or (has_parentheses and word[-1] not in "=<>("):
            self._function()
            return
        self._place += 1
        if word == "case":
            self._case()
        elif word in _CLOSERS:
            if word in ("for", "select"):
                self._words(until="do")
            self._statements([_CLOSERS[word]])
            self._take(_CLOSERS[word])
        else:
            self._words()
            self.commands.append(self._span_from(first))
            return
        while self._next() not in _ENDS_A_COMMAND and re.match(r"\d*[<>_]|&>", self._next()):
            self._words()  # its redirections

    def _function(self) -> None:
        self._take("function")
        self.functions.append(self._next())
        self._place += bool(self._next())
        if (self._next(), self._next(1)) == ("(", ")"):
            self._place += 2
        self._skip_newlines()
        self._command()

    def _case(self) -> None:
        self._words(until="in")
        self._skip_newlines()
        self._take("in")
        self._skip_newlines()
        while self._next() not in ("esac", ""):
            self._take("(")
            self._skip_parentheses()
            self._statements([*_CASE_BREAKS, "esac"])
            self._take(*_CASE_BREAKS)
            self._skip_newlines()
        self._take("esac")

    def _words(self, until: str = "") -> None:
        while (token := self._next()) not in _ENDS_A_COMMAND and token != until:
            self._place += 1
            if token == "(" and self._next(-2)[-1] in "<>":  # a process substitution
                self._has_writer |= self._next(-2)[-1] == ">"
                self._statements([")"])
                self._take(")")
            elif token == "(":  # an array, or a pattern such as @(a|b)
                self._skip_parentheses()

    def _skip_parentheses(self) -> None:
        depth = 1
        while depth and (token := self._next()):
            depth += (token == "(") - (token == ")")
            self._place += 1
