"""`rowpy show status`."""

import sys

import click

from rowpy.cli import options
from rowpy.cli.status_table import status_table
from rowpy.cli.terminal import print_json, print_lines, terminal, width_of
from rowpy.reports.status import ActionStatus


@click.command("status", epilog="Example: rowpy show status -a 'sim*' --where '/temperature > 1.5'")
@options.directories
@options.pattern
@options.status_filters("Keep the actions that have {} directories.")
@click.option("--all", "show_all", is_flag=True, help="Also show actions with no directories.")
@click.option("--watch", is_flag=True, help="Keep refreshing: every 30 s on Slurm, else every 2 s.")
@options.no_header
@options.as_json
def command(
    directories: list[str] | None,
    where: tuple[str, ...],
    pattern: str | None,
    show_all: bool,
    watch: bool,
    no_header: bool,
    as_json: bool,
    **filters: bool,
) -> None:
    """Count each action's directories by status."""
    wanted = [status for status, given in filters.items() if given] or ["total"]
    if show_all and wanted != ["total"]:
        raise click.UsageError(f"--all and --{wanted[0]} contradict each other.")

    project = options.open_project()

    def look() -> list[ActionStatus]:
        rows = project.status_rows(directories, action=pattern, where=where)
        return [row for row in rows if show_all or any(getattr(row, word) for word in wanted)]

    def lines(rows: list[ActionStatus]) -> list[str]:
        colored = terminal.is_colored(sys.stdout)
        return status_table(rows, not no_header, colored, width_of(sys.stdout))

    def show(rows: list[ActionStatus]) -> None:
        if as_json:
            print_json({"actions": rows})
        else:
            print_lines(lines(rows))

    if watch:
        from rowpy.cli.watching import keep_showing

        keep_showing(project.pause_seconds, look, show, None if as_json else lines)
    else:
        show(look())
