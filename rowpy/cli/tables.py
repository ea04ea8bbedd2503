"""Lays out columns of text."""

from collections.abc import Mapping, Sequence

import click
from msgspec import Struct

from rowpy.support.text import printable

STATUS_COLORS = {
    "completed": "green",
    "submitted": "yellow",
    "eligible": "blue",
    "waiting": "cyan",
    "failed": "red",
}


class Column(Struct):
    title: str
    cells: Sequence[str]
    right: bool = False
    color: str | Mapping[str, str] | None = None
    """One colour, or one for each text."""


def table(columns: list[Column], header: bool = True, colored: bool = False) -> list[str]:
    if not columns[0].cells:
        return []
    padded = []
    for column in columns:
        cells = column.cells
        if not "".join(cells).isprintable():
            cells = [printable(cell) for cell in cells]
        width = max(len(column.title) if header else 0, max(map(len, cells)))
        pad = str.rjust if column.right else str.ljust
        texts = [pad(cell, width) for cell in cells]
        if colored and column.color:
            colors = (
                column.color
                if isinstance(column.color, Mapping)
                else dict.fromkeys(cells, column.color)
            )
            styled = {t: click.style(t, fg=colors.get(t.strip())) for t in set(texts) if t.strip()}
            texts = [styled.get(text, text) for text in texts]
        if header:
            title = click.style(column.title, underline=True) if colored else column.title
            texts.insert(0, pad(title, width + len(title) - len(column.title)))
        if width:
            padded.append(texts)
    return list(map(str.rstrip, map("  ".join, zip(*padded))))
