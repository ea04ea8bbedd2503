"""`rowpy scan`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import terminal
from rowpy.support.text import counted
from rowpy.tracking.reading import rescan


@click.command("scan", epilog="Example: rowpy scan workspace/T1.5")
@options.directories
@options.pattern
def command(directories: tuple[str, ...], where: tuple[str, ...], pattern: str | None) -> None:
    """Look for products again. Only --cached ever needs it."""
    context = options.open_project()
    terminal.suggest_cached = False
    actions = context.actions(pattern)
    found = rescan(context, options.scope_of(directories, where))
    terminal.tell(f"Scanned {counted(found.scope.bit_count(), 'directory')}.")
    for name in dict.fromkeys(action.name for action in actions):
        terminal.detail(f"{name}: {(found.completed(name) & found.scope).bit_count():,} completed")
