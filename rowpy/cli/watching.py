"""`show status --watch`."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

from rowpy.cli import options
from rowpy.cli.terminal import can_redraw, terminal
from rowpy.reports.status import ActionStatus
from rowpy.support.errors import Error
from rowpy.support.text import system_message
from rowpy.tracking.context import Context

PAUSE_SECONDS = {"slurm": 30, "bash": 2}
PAUSE_TO_LOOK = 4
"""The pause is also this many times as long as the last look, to spare a slow disk."""

Rows = list[ActionStatus]


def keep_showing(
    look: Callable[[Context], Rows],
    show: Callable[[Rows], None],
    lines: Callable[[Rows], list[str]] | None,
) -> None:
    """Until Ctrl-C. `lines` are redrawn in place where they can be; else `show` prints anew."""
    gc.enable()
    with suppress(KeyboardInterrupt):
        looks = _looks(look)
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


def _looks(look: Callable[[Context], Rows]) -> Iterator[Rows]:
    """Only the first error is fatal: later ones pass, as when workflow.toml is being edited."""
    terminal.warn_only_once()
    began, context = time.monotonic(), options.open_project()
    yield look(context)
    terminal.show_progress = False
    while True:
        took = time.monotonic() - began
        time.sleep(max(PAUSE_SECONDS[context.cluster.scheduler], PAUSE_TO_LOOK * took))
        began = time.monotonic()
        try:
            context = options.open_project()
            terminal.suggest_cached = False
            yield look(context)
        except Error as error:
            terminal.warn(str(error))
        except OSError as error:
            terminal.warn(system_message(error))
