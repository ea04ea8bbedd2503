"""Repeats `rowpy show status` for --watch."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

from rowpy.cli.terminal import can_redraw, terminal
from rowpy.reports.status import ActionStatus
from rowpy.support.errors import Error

PAUSE_TO_LOOK = 4
"""A pause lasts at least this many times as long as the last read, to spare a slow disk."""

Rows = list[ActionStatus]


def keep_showing(
    pause: float,
    look: Callable[[], Rows],
    show: Callable[[Rows], None],
    lines: Callable[[Rows], list[str]] | None,
) -> None:
    """Repeat until Ctrl-C. On a terminal `lines` are redrawn in place; elsewhere `show` prints."""
    gc.enable()
    with suppress(KeyboardInterrupt):
        looks = _looks(pause, look)
        looks = chain([next(looks)], looks)  # its progress bar ends before the table is drawn
        if lines and can_redraw(sys.stdout):
            from rowpy.cli.progress import LiveLines

            with LiveLines(stderr=False) as live:
                for rows in looks:
                    footer = time.strftime("As of %H:%M:%S. Ctrl-C stops.")
                    live.show([*(lines(rows) or ["No matches."]), footer])
        else:
            for rows in looks:
                show(rows)
                sys.stdout.flush()


def _looks(pause: float, look: Callable[[], Rows]) -> Iterator[Rows]:
    """Only the first error is fatal: later ones pass, as when workflow.toml is being edited."""
    terminal.warn_only_once()
    began = time.monotonic()
    yield look()
    terminal.show_progress = terminal.suggest_cached = False
    while True:
        took = time.monotonic() - began
        time.sleep(max(pause, PAUSE_TO_LOOK * took))
        began = time.monotonic()
        try:
            yield look()
        except Error as error:
            terminal.warn(str(error))
