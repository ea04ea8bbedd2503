"""`rowpy show schema`."""

import json

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_text
from rowpy.project import Project


@click.command("schema", epilog="Example: rowpy show schema workflow > workflow.schema.json")
@click.argument(
    "file", type=click.Choice(["workflow", "clusters", "launchers"]), default="workflow"
)
@options.as_json
def command(file: str, as_json: bool) -> None:
    """Print the JSON Schema of a configuration file, for editors."""
    print_text(json.dumps(Project.configuration(f"{file} schema"), indent=2) + "\n")
