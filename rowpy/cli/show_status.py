"""`rowpy show status`."""

import os
import sys
import time
from collections.abc import Callable

import click

from rowpy.cli import options
from rowpy.cli.status_table import status_table
from rowpy.cli.terminal import print_json, print_lines, terminal
from rowpy.execution.surveying import survey
from rowpy.reports.status import ActionStatus, statuses

SLURM_WATCH_SECONDS, LOCAL_WATCH_SECONDS = 30, 2


@click.command("status", epilog="Example: rowpy show status -a 'sim*' --where '/temperature > 1.5'")
@options.directories
@options.pattern
@options.status_filters("Keep the actions that have {} directories.")
@click.option("--all", "show_all", is_flag=True, help="Also show actions with no directories.")
@click.option("--watch", is_flag=True, help="Keep refreshing: every 30 s on Slurm, else every 2 s.")
@options.no_header
@options.as_json
def command(
    directories: tuple[str, ...],
    where: tuple[str, ...],
    pattern: str | None,
    show_all: bool,
    watch: bool,
    no_header: bool,
    as_json: bool,
    **filters: bool,
) -> None:
    """Count each action's directories by status."""
    scope = options.scope_of(directories, where)
    wanted = [status for status, given in filters.items() if given] or ["total"]
    if show_all and wanted != ["total"]:
        raise click.UsageError(f"--all and --{wanted[0]} contradict each other.")
    on_slurm = False

    def look() -> list[ActionStatus]:
        nonlocal on_slurm
        context = options.open_project()
        on_slurm = context.cluster.scheduler == "slurm"
        rows = statuses(survey(context, scope), context.actions(pattern))
        return [row for row in rows if show_all or any(getattr(row, word) for word in wanted)]

    def lines() -> list[str]:
        room = os.get_terminal_size().columns or 80 if sys.stdout.isatty() else None
        return status_table(look(), not no_header, terminal.is_colored(sys.stdout), room)

    def show() -> None:
        print_json({"actions": look()}) if as_json else print_lines(lines())

    if not watch:
        show()
    elif sys.stdout.isatty() and not as_json:
        from rowpy.cli.progress import LiveLines

        with LiveLines(stderr=False) as live:
            _repeat(
                lambda: live.show([*lines(), time.strftime("As of %X. Ctrl-C stops.")]),
                lambda: on_slurm,
            )
    else:
        _repeat(show, lambda: on_slurm)


def _repeat(refresh: Callable[[], None], on_slurm: Callable[[], bool]) -> None:
    import gc

    gc.enable()
    try:
        while True:
            began = time.monotonic()
            refresh()
            terminal.show_progress = False
            sys.stdout.flush()
            # A slow disk gets as much consideration as the queue.
            pause = SLURM_WATCH_SECONDS if on_slurm() else LOCAL_WATCH_SECONDS
            time.sleep(max(pause, 4 * (time.monotonic() - began)))
    except KeyboardInterrupt:
        return
