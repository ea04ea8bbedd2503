"""The table of counts that `show status` and `run` draw."""

from itertools import accumulate

import click

from rowpy.cli.tables import STATUS_COLORS, Column, table
from rowpy.reports.status import ActionStatus
from rowpy.selection.status import STATUSES
from rowpy.support.text import figure

_WIDEST_BAR, _NARROWEST_BAR = 24, 6
_GLYPHS = {"completed": "█", "submitted": "▓", "failed": "x", "eligible": "▒", "waiting": "░"}


def status_table(
    rows: list[ActionStatus], header: bool, colored: bool, room: int | None
) -> list[str]:
    """With `room`, the terminal's width, each line gets a bar if one fits."""

    def counts(status: str) -> Column:
        return Column(
            status.title(), [f"{getattr(r, status):,}" for r in rows], True, STATUS_COLORS[status]
        )

    columns = [Column("Action", [row.name for row in rows]), *map(counts, STATUSES)]
    columns.append(Column("Remaining cost", [_cost(row) for row in rows], True))
    if any(row.failed for row in rows):
        columns.append(counts("failed"))
    lines = table(columns, header, colored)
    widths = [len(click.unstyle(line)) for line in lines] if room else []
    bar = min(_WIDEST_BAR, (room or 0) - max(widths, default=0) - 3)
    for number, row in enumerate(rows if bar >= _NARROWEST_BAR else (), int(header)):
        lines[number] += " " * (max(widths) - widths[number] + 2) + _bar(row, bar, colored)
    return lines


def _cost(row: ActionStatus) -> str:
    hours = [(row.remaining_cpu_hours, "CPU"), (row.remaining_gpu_hours, "GPU")]
    return " + ".join(f"{figure(amount)} {unit}-hours" for amount, unit in hours if amount)


def _bar(row: ActionStatus, width: int, colored: bool) -> str:
    counts = {status: getattr(row, status) for status in _GLYPHS}
    counts["eligible"] = max(0, row.eligible - row.failed)
    counts["waiting"] = row.eligible + row.waiting - row.failed - counts["eligible"]
    ends = [round(width * done / (row.total or 1)) for done in accumulate(counts.values())]
    pieces = {s: _GLYPHS[s] * (end - start) for s, start, end in zip(counts, [0, *ends], ends)}
    return "".join(
        click.style(p, fg=STATUS_COLORS[s]) if colored else p for s, p in pieces.items() if p
    )
