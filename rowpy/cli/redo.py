from typing import Any

import click

from rowpy.cli import options
from rowpy.cli.terminal import is_approved


@click.command("redo", epilog="Example: rowpy redo -a simulate --where '/seed == 3'")
@options.selection
@options.flag("--stale", "Keep only the results that are stale.")
@options.yes
def command(yes: bool, **given: Any) -> None:
    """Ask for results to be made again, stale or not."""
    options.open_project().redo(**given, confirm=lambda: is_approved(yes, "Redo them?", "changed"))
