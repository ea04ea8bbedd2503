from typing import Any

import click

from rowpy.cli import options
from rowpy.cli.terminal import terminal
from rowpy.support.text import counted


@click.command("scan", epilog="Example: rowpy scan workspace/T1.5")
@options.selection
def command(**given: Any) -> None:
    """Look for products again. Only --cached ever needs it."""
    project = options.open_project()
    terminal.suggest_cached = False
    count = project.scan(**given)
    terminal.tell(f"Scanned {counted(count, 'directory')}.")
