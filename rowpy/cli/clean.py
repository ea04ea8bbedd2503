"""`rowpy clean`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import terminal
from rowpy.support.text import counted


@click.command("clean", epilog="Example: rowpy clean --failed --action simulate")
@options.directories
@options.pattern
@click.option("--failed", is_flag=True, help="Remove failed marks, so that products count again.")
@click.option("--directory", is_flag=True, help="Remove the index, which is rebuilt from the disk.")
@click.option("--completed", is_flag=True, help="The same as --directory.")
@click.option("--submitted", is_flag=True, help="Forget submitted jobs.")
@click.option(
    "--force",
    is_flag=True,
    help="Forget jobs even if they may be live. Those that have not started never will.",
)
def command(
    directories: list[str] | None,
    where: tuple[str, ...],
    pattern: str | None,
    failed: bool,
    directory: bool,
    completed: bool,
    submitted: bool,
    force: bool,
) -> None:
    """Remove stored state. With no option: the index and submitted jobs, but no failed mark."""
    if (directories is not None or where or pattern) and (not failed or submitted):
        raise click.UsageError("Directories, --where and --action go only with --failed.")
    project = options.open_project()
    everything = not (failed or directory or completed or submitted)
    if (submitted or everything) and (count := project.forget_jobs(force=force)):
        terminal.tell(f"Forgot {counted(count, 'job')}. Any that are running go on.")
    if failed:
        count = project.clear_failed(directories, action=pattern, where=where)
        terminal.tell(f"Removed {counted(count, 'failed mark')}.")
    if directory or completed or everything:
        project.remove_index()
        terminal.tell("Removed the index.")
