"""`rowpy show cluster`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines, print_text
from rowpy.config.export import to_toml
from rowpy.project import Project
from rowpy.support.text import printable


@click.command("cluster", epilog="Example: rowpy show cluster --cluster delta")
@options.flag("--all show_all", "Show every cluster, as a valid clusters.toml.")
@options.flag("--short", "Print only the name.")
@options.as_json
def command(show_all: bool, short: bool, as_json: bool) -> None:
    """Print the current cluster's definition."""
    data = Project.configuration("all clusters" if show_all else "cluster", options.settings())
    if as_json:
        print_json({"clusters": data} if show_all else data)
    elif short:
        print_lines(printable(cluster["name"]) for cluster in (data if show_all else [data]))
    else:
        print_text(to_toml({"cluster": data} if show_all else data))
