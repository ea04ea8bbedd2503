"""`rowpy scan`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import terminal
from rowpy.support.text import counted


@click.command("scan", epilog="Example: rowpy scan workspace/T1.5")
@options.directories
@options.pattern
def command(directories: list[str] | None, where: tuple[str, ...], pattern: str | None) -> None:
    """Look for products again. Only --cached ever needs it."""
    project = options.open_project()
    terminal.suggest_cached = False
    count = project.scan(directories, action=pattern, where=where)
    terminal.tell(f"Scanned {counted(count, 'directory')}.")
