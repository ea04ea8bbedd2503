from typing import Any

import click

from rowpy.cli import options
from rowpy.cli.terminal import terminal
from rowpy.support.text import counted


@click.command("clean", epilog="Example: rowpy clean --failed --action simulate")
@options.selection
@options.flag("--failed", "Remove failed marks, so that products count again.")
@options.flag("--directory", "Remove the index, which is rebuilt from the disk.")
@options.flag("--completed", "The same as --directory.")
@options.flag("--submitted", "Forget submitted jobs.")
@options.flag(
    "--force", "Forget jobs even if they may be live. Those that have not started never will."
)
def command(
    failed: bool, directory: bool, completed: bool, submitted: bool, force: bool, **given: Any
) -> None:
    """Remove stored state. With no option: the index and submitted jobs, but no failed mark."""
    if any(value not in (None, ()) for value in given.values()) and (not failed or submitted):
        raise click.UsageError("Directories, --where and --action go only with --failed.")
    project = options.open_project()
    everything = not (failed or directory or completed or submitted)
    if (submitted or everything) and (count := project.forget_jobs(force=force)):
        terminal.tell(f"Forgot {counted(count, 'job')}. Any that are running go on.")
    if failed:
        count = project.clear_failed(**given)
        terminal.tell(f"Removed {counted(count, 'failed mark')}.")
    if directory or completed or everything:
        project.remove_index()
        terminal.tell("Removed the index.")
