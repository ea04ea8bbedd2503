"""`rowpy cancel`."""

import sys

import click

from rowpy.cli import options
from rowpy.cli.terminal import terminal
from rowpy.operations.cancel import cancel, own_jobs
from rowpy.reports.jobs import find_jobs
from rowpy.support.errors import Error
from rowpy.support.text import counted, some


@click.command("cancel", epilog="Example: rowpy cancel --action simulate --where '/pressure > 10'")
@options.directories
@options.pattern
@options.yes
def command(
    directories: tuple[str, ...], where: tuple[str, ...], pattern: str | None, yes: bool
) -> None:
    """Cancel this project's jobs."""
    context = options.open_project()
    jobs, names = find_jobs(context, options.scope_of(directories, where), pattern)
    jobs = own_jobs(context, jobs)
    if not jobs:
        terminal.warn("There are no jobs to cancel.")
        return
    ids = [job.result.job for job in jobs]
    terminal.tell(f"{counted(len(ids), 'job')} to cancel: {some(ids)}.")
    affected = {name for job in jobs for name in job.result.directories}
    if names and (sharing := sorted(affected - names)):
        others = counted(len(sharing), "other directory")
        terminal.warn(f"The same jobs have {others}: {some(sharing, 20)}.")
    if not yes and not sys.stdout.isatty():
        raise Error("There is no terminal to ask on. Add --yes to cancel them.")
    if yes or terminal.confirm("Cancel them?"):
        terminal.tell(f"Cancelled {counted(len(cancel(context, jobs)), 'job')}.")
    else:
        terminal.tell("Nothing was cancelled.")
