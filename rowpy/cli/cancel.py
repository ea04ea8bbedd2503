"""`rowpy cancel`."""

import sys

import click

from rowpy.cli import options
from rowpy.cli.terminal import terminal
from rowpy.support.errors import Error


@click.command("cancel", epilog="Example: rowpy cancel --action simulate --where '/pressure > 10'")
@options.directories
@options.pattern
@options.yes
def command(
    directories: list[str] | None, where: tuple[str, ...], pattern: str | None, yes: bool
) -> None:
    """Cancel this project's jobs."""

    def confirm() -> bool:
        if not yes and not sys.stdout.isatty():
            raise Error("There is no terminal to ask on. Add --yes to cancel them.")
        return yes or terminal.confirm("Cancel them?")

    options.open_project().cancel(directories, action=pattern, where=where, confirm=confirm)
