"""`rowpy run`."""

import gc
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from rowpy.cli import options
from rowpy.cli.plan_view import is_approved, show_left_out, show_plan
from rowpy.cli.status_table import status_table
from rowpy.cli.tables import Column, table
from rowpy.cli.terminal import can_redraw, terminal, width_of
from rowpy.config.actions import Action
from rowpy.reports.directories import describe_result
from rowpy.reports.status import ActionStatus, statuses
from rowpy.run.attempts import RunSummary, listing_failures
from rowpy.run.running import Run
from rowpy.state.status import State
from rowpy.support.text import counted

MOST_FAILURES_SHOWN = 20
LOG_EVERY_SECONDS = 30

Counting = Callable[[State], list[ActionStatus]]


@click.command("run", epilog="Example: rowpy run -j 4 --where '/replicate == 0'")
@options.directories
@options.pattern
@click.option(
    "-j",
    "--jobs",
    "most_jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="On this machine, run at most N jobs at once.",
)
@click.option(
    "--interval",
    type=click.FloatRange(0, 86400, min_open=True),
    default=30,
    metavar="SECONDS",
    help="How often to ask Slurm; 30 by default.",
)
@options.budget("Stop submitting before the jobs could cost more, retries included.")
@options.no_array
@options.yes
def command(
    directories: tuple[str, ...],
    where: tuple[str, ...],
    pattern: str | None,
    most_jobs: int | None,
    interval: float,
    budget: float | None,
    no_array: bool,
    yes: bool,
) -> int:
    """Keep submitting until nothing more can progress."""
    if math.isnan(interval):  # click's range lets it through
        raise click.BadParameter("nan is not a number of seconds.", param_hint="'--interval'")
    gc.enable()
    context = options.open_project()
    scope, actions = options.scope_of(directories, where), context.actions(pattern)
    run = Run(context, scope, actions, budget=budget, most_jobs=most_jobs, arrays=not no_array)
    if (run.preview.jobs or run.adopted) and not _is_wanted(run, actions, yes):
        return 0
    live = terminal.show_progress and terminal.verbosity >= 0 and can_redraw(sys.stderr)
    terminal.show_progress = terminal.suggest_cached = False
    try:
        view = _live_view if live else _logged_view
        with view(lambda found: statuses(found, context.cluster, actions)) as watch:
            summary = run.go(interval, watch)
    except KeyboardInterrupt:
        if context.cluster.scheduler == "slurm":
            terminal.tell("The queued jobs go on. `rowpy run` takes up where this left off.")
        raise
    _describe(summary, context.workflow.root)
    return 0 if summary.succeeded else 1


def _is_wanted(run: Run, actions: list[Action], yes: bool) -> bool:
    if run.adopted:
        terminal.tell(f"Taking over {counted(len(run.adopted), 'job')} already under way.")
    if run.preview.jobs:
        show_plan(run.preview, [])
    if any(action.retry.attempts > 1 for action in actions):
        terminal.tell("Retries come on top of that.")
    return is_approved(yes, "Run?")


@contextmanager
def _live_view(count: Counting) -> Iterator[Callable[[State], None]]:
    from rowpy.cli.progress import LiveLines

    colored = terminal.is_colored(sys.stderr)
    with LiveLines(stderr=True) as lines:

        def watch(found: State) -> None:
            lines.show(status_table(count(found), True, colored, width_of(sys.stderr)))

        yield watch


@contextmanager
def _logged_view(count: Counting) -> Iterator[Callable[[State], None]]:
    """Prints the table now and then if it has changed, and at the end."""
    latest: State | None = None
    shown: list[ActionStatus] = []
    shown_at = time.monotonic()

    def tell() -> None:
        nonlocal shown, shown_at
        shown_at = time.monotonic()
        if latest and (rows := count(latest)) != shown:
            shown = rows
            terminal.tell("\n".join(status_table(rows, True, False, None)))

    def watch(found: State) -> None:
        nonlocal latest
        latest = found
        if time.monotonic() - shown_at > LOG_EVERY_SECONDS:
            tell()

    yield watch
    tell()


def _describe(summary: RunSummary, root: str) -> None:
    show_left_out(summary.left_out)
    ran = f"Ran {counted(summary.jobs, 'job')}" if summary.jobs else "There was nothing to start"
    if not summary.failures:
        if summary.left_out:
            terminal.error(f"{ran}, and some work was left out.")
        else:
            terminal.tell(f"{ran}.")
        return
    if any(f.cause == "checkpoint" and not f.exit_code for f in summary.failures):
        terminal.tell(
            "If a program had finished at its checkpoint, `rowpy clean --failed` keeps it."
        )
    shown = summary.failures[:MOST_FAILURES_SHOWN]
    logs = [os.path.relpath(os.path.join(root, f.log)) if f.log else "" for f in shown]
    columns = [
        Column("Action", [failure.action for failure in shown]),
        Column("Directory", [failure.directory for failure in shown]),
        Column("Cause", [describe_result(failure.cause, failure.exit_code) for failure in shown]),
        Column("Log", logs),
    ]
    lines = [f"{ran}, and {counted(len(summary.failures), 'directory')} failed:", *table(columns)]
    if more := summary.failures[MOST_FAILURES_SHOWN:]:
        lines.append(f"... and {len(more):,} more. See {listing_failures(more[0].action)}.")
    terminal.error("\n".join(lines))
