"""The `rowpy show` commands that print configuration, as it is after rowpy has read it."""

import json

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines, print_text
from rowpy.config.export import to_toml, toml_key
from rowpy.project import Project
from rowpy.support.text import printable


@click.command("actions", epilog="Example: rowpy show actions -a 'sim*'")
@options.pattern
@options.flag("--short", "Print only the names.")
@options.as_json
def actions(action: str | None, short: bool, as_json: bool) -> None:
    """Print each action as it is after inheritance."""
    found = options.open_project().actions(action=action)
    if as_json:
        print_json({"actions": found})
    elif short:
        print_lines(map(printable, dict.fromkeys(action["name"] for action in found)))
    else:
        print_lines([to_toml({"action": found}).rstrip()])


@click.command("cluster", epilog="Example: rowpy show cluster --cluster delta")
@options.flag("--all show_all", "Show every cluster, as a valid clusters.toml.")
@options.flag("--short", "Print only the name.")
@options.as_json
def cluster(show_all: bool, short: bool, as_json: bool) -> None:
    """Print the current cluster's definition."""
    data = Project.configuration("all clusters" if show_all else "cluster", options.settings())
    if as_json:
        print_json({"clusters": data} if show_all else data)
    elif short:
        print_lines(printable(cluster["name"]) for cluster in (data if show_all else [data]))
    else:
        print_text(to_toml({"cluster": data} if show_all else data))


@click.command("launchers", epilog="Example: rowpy show launchers --cluster anvil")
@options.flag("--all show_all", "Show them for every cluster, as a valid launchers.toml.")
@options.flag("--short", "Print only the names.")
@options.as_json
def launchers(show_all: bool, short: bool, as_json: bool) -> None:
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


@click.command("schema", epilog="Example: rowpy show schema workflow > workflow.schema.json")
@click.argument(
    "file", type=click.Choice(["workflow", "clusters", "launchers"]), default="workflow"
)
@options.as_json
def schema(file: str, as_json: bool) -> None:
    """Print the JSON Schema of a configuration file, for editors."""
    print_text(json.dumps(Project.configuration(f"{file} schema"), indent=2) + "\n")
