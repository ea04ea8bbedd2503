"""`rowpy show directories`."""

import sys
from functools import cache
from itertools import islice

import click

from rowpy.cli import options
from rowpy.cli.tables import STATUS_COLORS, Column, table
from rowpy.cli.terminal import print_json, print_lines, terminal
from rowpy.reports.directories import Listing, describe_result, last_log_line
from rowpy.support.text import printable


@click.command(
    "directories", epilog="Example: rowpy show directories --action simulate --value /temperature"
)
@options.directories
@click.option(
    "-a",
    "--action",
    metavar="NAME",
    shell_complete=options.complete_action,
    help="Show the status and groups for this action.",
)
@click.option(
    "--value",
    "pointers",
    multiple=True,
    metavar="POINTER",
    help="Add a column with this part of the value. Repeatable.",
)
@options.status_filters("Keep the {} directories.")
@click.option(
    "-n",
    "--n-groups",
    type=click.IntRange(min=0),
    metavar="N",
    help="Show only the first N groups.",
)
@click.option("--no-separate-groups", is_flag=True, help="Put no blank line between groups.")
@click.option("--short", is_flag=True, help="Print only the names.")
@options.no_header
@options.as_json
def command(
    directories: list[str] | None,
    where: tuple[str, ...],
    action: str | None,
    pointers: tuple[str, ...],
    n_groups: int | None,
    no_separate_groups: bool,
    short: bool,
    no_header: bool,
    as_json: bool,
    **filters: bool,
) -> None:
    """List directories; with an action, by group and with their status."""
    wanted = [status for status, given in filters.items() if given]
    if wanted and action is None:
        raise click.UsageError(f"--{wanted[0]} needs --action.")
    needed = pointers or ([""] if as_json else [])
    listing = options.open_project().listing(
        directories, action=action, status=wanted, where=where, pointers=needed, n=n_groups
    )
    if as_json:
        columns = [listing.values(pointer) for pointer in needed]
        values = [dict(zip(pointers, row)) for row in zip(*columns)] if pointers else columns[0]
        print_json({"directories": listing.records(values)})
        return
    if short or not (action or pointers):
        print_lines(map(printable, listing.names()))
        return
    lines = table(
        _columns(listing, pointers, "failed" in wanted),
        not no_header,
        terminal.is_colored(sys.stdout),
    )
    if lines and not no_separate_groups:
        sizes, rest = list(listing.group_sizes), iter(lines)
        sizes[0] += not no_header
        lines = ["\n\n".join("\n".join(islice(rest, size)) for size in sizes)]
    print_lines(lines)


def _columns(listing: Listing, pointers: tuple[str, ...], with_logs: bool) -> list[Column]:
    names, marks = listing.names(), listing.marks()
    columns = [Column("Directory", names)]
    if listing.action:
        jobs = listing.holders() | {name: mark.job for name, mark in marks.items() if with_logs}
        columns.append(Column("Status", listing.statuses(), color=STATUS_COLORS))
        columns.append(Column("Job ID", [jobs.get(name, "") for name in names]))
    columns += [Column(pointer, listing.texts(pointer), right=True) for pointer in pointers]
    if not marks.keys().isdisjoint(names):
        notes = {
            name: ("failed: " if mark.failed and not with_logs else "")
            + describe_result(mark.result, mark.code)
            for name, mark in marks.items()
        }
        columns.append(
            Column(
                "Cause" if with_logs else "Last run", [notes.get(n, "") for n in names], color="red"
            )
        )
        if with_logs and any(mark.line for mark in marks.values()):
            lines = {name: mark.line or "" for name, mark in marks.items()}
            columns.append(Column("What failed", [lines.get(name, "") for name in names]))
        if with_logs:
            last_line = cache(lambda log: last_log_line(listing.state.workflow.root, log) or "")
            columns.append(
                Column(
                    "Last line of log",
                    [last_line(marks[n].log)[:200] if n in marks else "" for n in names],
                )
            )
    return columns
