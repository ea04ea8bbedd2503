"""`rowpy show actions`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines
from rowpy.config.export import to_toml
from rowpy.support.text import printable


@click.command("actions", epilog="Example: rowpy show actions -a 'sim*'")
@options.pattern
@options.flag("--short", "Print only the names.")
@options.as_json
def command(action: str | None, short: bool, as_json: bool) -> None:
    """Print each action as it is after inheritance."""
    actions = options.open_project().actions(action=action)
    if as_json:
        print_json({"actions": actions})
    elif short:
        print_lines(map(printable, dict.fromkeys(action["name"] for action in actions)))
    else:
        print_lines([to_toml({"action": actions}).rstrip()])
