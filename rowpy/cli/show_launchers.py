"""`rowpy show launchers`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines, print_text
from rowpy.config.export import to_toml, toml_key
from rowpy.project import Project
from rowpy.support.text import printable


@click.command("launchers", epilog="Example: rowpy show launchers --cluster anvil")
@options.flag("--all show_all", "Show them for every cluster, as a valid launchers.toml.")
@options.flag("--short", "Print only the names.")
@options.as_json
def command(show_all: bool, short: bool, as_json: bool) -> None:
    """Print the launchers that apply on the current cluster."""
    data = Project.configuration("all launchers" if show_all else "launchers", options.settings())
    if show_all:
        tables = {toml_key(name, on): keys for name in data for on, keys in data[name].items()}
    else:
        tables = {toml_key(name): keys for name, keys in data.items()}
    if as_json:
        print_json({"launchers": data})
    elif short:
        print_lines(map(printable, data))
    else:
        print_text("\n".join(f"[{heading}]\n{to_toml(keys)}" for heading, keys in tables.items()))
