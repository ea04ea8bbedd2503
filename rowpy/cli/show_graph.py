from typing import Any

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines
from rowpy.reports.graph import as_mermaid, as_text


@click.command("graph", epilog="Example: rowpy show graph --mermaid > workflow.mmd")
@options.selection
@options.flag("--mermaid", "Print a Mermaid flowchart.")
@options.as_json
def command(mermaid: bool, as_json: bool, **given: Any) -> None:
    """Draw the workflow with its counts."""
    if mermaid and as_json:
        raise click.UsageError("--mermaid and --json contradict each other.")
    nodes = options.open_project().graph(**given)
    if as_json:
        print_json({"actions": nodes})
    else:
        print_lines(as_mermaid(nodes) if mermaid and nodes else as_text(nodes))
