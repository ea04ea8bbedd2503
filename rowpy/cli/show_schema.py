"""`rowpy show schema`."""

import json

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_text
from rowpy.config.schemas import FILE_TYPES, json_schema


@click.command("schema", epilog="Example: rowpy show schema workflow > workflow.schema.json")
@click.argument("file", type=click.Choice(list(FILE_TYPES)), default="workflow")
@options.as_json
def command(file: str, as_json: bool) -> None:
    """Print the JSON Schema of a configuration file, for editors."""
    print_text(json.dumps(json_schema(file), indent=2) + "\n")
