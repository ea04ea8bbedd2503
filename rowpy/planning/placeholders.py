"""The values that stand for a command's placeholders."""

import re

from rowpy.config.actions import Action
from rowpy.config.commands import command_of, how_to_keep
from rowpy.state.inclusion import absent_pointer
from rowpy.state.status import State
from rowpy.support.errors import PlanError, WorkspaceError


def shell_values(state: State, action: Action, rows: list[int]) -> list[list[str]]:
    """A string without its quotes, anything else as compact JSON."""
    command, index, lists = command_of(action), state.index, []
    for pointer in command.pointers:
        column, texts = index.column(pointer), []
        for row in rows:
            text = column.text(row)
            if not text:
                absent = absent_pointer(index, row, pointer, f"the command of '{action.name}'")
                raise WorkspaceError(f"{absent} {how_to_keep(pointer)}")
            texts.append(column.values[column.codes[row]] if text[0] == '"' else text)
        lists.append(texts)
    if lists or command.in_arithmetic:
        names = [index.names[row] for row in rows]
        given = dict(zip(command.pointers, lists)) | {"directory": names, "directories": names}
        for word, texts in given.items():
            for name, text in zip(names, texts):
                _check_value(action, name, word, text, word in command.in_arithmetic)
    return lists


def _check_value(action: Action, directory: str, word: str, text: str, arithmetic: bool) -> None:
    if "\0" in text:
        problem = "holds a NUL character, which no command can receive"
    elif arithmetic and not re.fullmatch(r"-?[0-9]+", text):
        problem = f"is {text[:80]!r}, and shell arithmetic takes only whole numbers"
    else:
        return
    raise PlanError(
        f"Directory '{directory}': {{{word}}} in the command of '{action.name}' {problem}."
    )
