from typing import Any

import click

from rowpy.cli import options
from rowpy.cli.terminal import is_approved


@click.command("accept", epilog="Example: rowpy accept -a simulate")
@options.selection
@options.yes
def command(yes: bool, **given: Any) -> None:
    """Keep stale results, as if they had been made from what is there now."""
    options.open_project().accept(**given, confirm=lambda: is_approved(yes, "Accept?", "changed"))
