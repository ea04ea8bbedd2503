import sys
from typing import Any

import click

from rowpy.cli import options
from rowpy.cli.terminal import terminal
from rowpy.support.errors import Error


@click.command("cancel", epilog="Example: rowpy cancel --action simulate --where '/pressure > 10'")
@options.selection
@options.yes
def command(yes: bool, **given: Any) -> None:
    """Cancel this project's jobs."""

    def confirm() -> bool:
        if not yes and not sys.stdout.isatty():
            raise Error("There is no terminal to ask on. Add --yes to cancel them.")
        return yes or terminal.confirm("Cancel them?")

    options.open_project().cancel(**given, confirm=confirm)
