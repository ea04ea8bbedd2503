"""Finds which kind of shell quoting surrounds each placeholder in a command.

Values reach the shell in variables, so a misjudged context can garble a value but never run it.
"""

import re
from collections.abc import Callable
from typing import Literal

Context = Literal["bare", "double", "single", "ansi", "document", "arithmetic"]
Replace = Callable[[re.Match[str], Context], str | None]

_BRACES = re.compile(r"(?<!\$)\{([^{}\n]*)\}")
_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)""")
_NUMERIC_TEST = r"-(?:eq|ne|lt|le|gt|ge)"


def rewrite(command: str, replace: Replace) -> str:
    """Offer every {...} outside comments to `replace`, which returns None to leave it."""
    return _Scanner(command, replace).run()


class _Scanner:
    def __init__(self, text: str, replace: Replace, context: Context = "bare") -> None:
        self.text, self.replace = text, replace
        self.position = 0
        self.output: list[str] = []
        self.open: list[tuple[Context, str]] = [(context, "")]
        """Each enclosing context, with the text that closes it."""
        self.documents: list[tuple[int, re.Match[str]]] = []
        """Here-documents whose bodies start on the next line, with their place in the output."""

    def run(self) -> str:
        while self.position < len(self.text):
            self._step(*self.open[-1])
        return "".join(self.output)

    def _step(self, context: Context, closer: str) -> None:
        if closer and self._at(closer):
            self.open.pop()
            self._copy(len(closer))
        elif self._at("{") and self._placeholder(context):
            pass
        elif context == "single":
            self._copy(1)
        elif self._at("\\"):
            self._copy(2)
        elif context == "ansi":
            self._copy(1)
        elif self._at("$(("):
            self._enter("arithmetic", "$((", "))")
        elif self._at("$("):
            self._enter("bare", "$(", ")")
        elif self._at("`"):
            self._enter("bare", "`", "`")
        elif context == "bare":
            self._step_unquoted()
        elif context == "arithmetic" and self._at("("):
            self._enter("arithmetic", "(", ")")
        else:
            self._copy(1)

    def _step_unquoted(self) -> None:
        starts_word = self.position == 0 or self.text[self.position - 1] in " \t\n;&|("
        if self._at("$'"):
            self._enter("ansi", "$'", "'")
        elif self._at("'"):
            self._enter("single", "'", "'")
        elif self._at('"'):
            self._enter("double", '"', '"')
        elif self._at("(("):
            self._enter("arithmetic", "((", "))")
        elif self._at("("):
            self._enter("bare", "(", ")")
        elif self._at("[[ ") and starts_word:
            self._enter("bare", "[[", "]]")
        elif self._at("#") and starts_word:
            end = self.text.find("\n", self.position)
            self._copy((len(self.text) if end < 0 else end) - self.position)
        elif self._at("<<<"):
            self._copy(3)
        elif document := _DOCUMENT.match(self.text, self.position):
            self.documents.append((len(self.output), document))
            self._copy(len(document[0]))
        elif self._at("\n"):
            self._copy(1)
            while self.documents:
                self._document_body(*self.documents.pop(0))
        else:
            self._copy(1)

    def _placeholder(self, context: Context) -> bool:
        found = _BRACES.match(self.text, self.position)
        if not found:
            return False
        if any(c == "arithmetic" for c, _ in self.open[-1:]) or self._in_numeric_test(found):
            context = "arithmetic"
        replacement = self.replace(found, context)
        if replacement is None:
            return False
        self.output.append(replacement)
        self.position = found.end()
        return True

    def _in_numeric_test(self, found: re.Match[str]) -> bool:
        """[[ a -gt b ]] evaluates its operands as arithmetic."""
        if all(closer != "]]" for _, closer in self.open[-2:]) or self.open[-1][1] == "'":
            return False
        before = self.text[max(0, found.start() - 40) : found.start()]
        after = self.text[found.end() : found.end() + 40]
        return bool(
            re.search(rf'{_NUMERIC_TEST}\s+"?$', before)
            or re.match(rf'"?\s+{_NUMERIC_TEST}', after)
        )

    def _document_body(self, header_place: int, header: re.Match[str]) -> None:
        delimiter = re.sub(r"""['"\\]""", "", header[2])
        indent = r"\t*" if header[1] else ""
        last_line = re.compile(rf"^{indent}{re.escape(delimiter)}$", re.MULTILINE)
        end = last_line.search(self.text, self.position)
        body = self.text[self.position : end.start() if end else None]
        ending = end[0] if end else ""
        self.position += len(body) + len(ending)
        if delimiter == header[2]:
            body = _Scanner(body, self.replace, "document").run()
        elif (expanding := self._unquote(body)) is not None:
            # A quoted document expands nothing, so it becomes an unquoted one with escapes.
            plain = re.sub(r"\W", "_", delimiter) or "END"
            self.output[header_place] = f"<<{header[1]}{plain}"
            body, ending = expanding, plain if end else ""
        self.output += [body, ending]
        self._copy(1)

    def _unquote(self, body: str) -> str | None:
        """None when the body holds no placeholder."""
        pieces, copied = [], 0
        for found in _BRACES.finditer(body):
            if (replacement := self.replace(found, "document")) is not None:
                pieces += [_escape(body[copied : found.start()]), replacement]
                copied = found.end()
        return "".join([*pieces, _escape(body[copied:])]) if pieces else None

    def _at(self, text: str) -> bool:
        return self.text.startswith(text, self.position)

    def _copy(self, length: int) -> None:
        self.output.append(self.text[self.position : self.position + length])
        self.position += length

    def _enter(self, context: Context, opener: str, closer: str) -> None:
        self.open.append((context, closer))
        self._copy(len(opener))


def _escape(text: str) -> str:
    return re.sub(r"[\\$`]", r"\\\g<0>", text)
