"""`rowpy show graph`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines
from rowpy.reports.graph import as_mermaid, as_text


@click.command("graph", epilog="Example: rowpy show graph --mermaid > workflow.mmd")
@options.directories
@options.pattern
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@options.as_json
def command(
    directories: list[str] | None,
    where: tuple[str, ...],
    pattern: str | None,
    mermaid: bool,
    as_json: bool,
) -> None:
    """Draw the workflow with its counts."""
    if mermaid and as_json:
        raise click.UsageError("--mermaid and --json contradict each other.")
    nodes = options.open_project().graph(directories, action=pattern, where=where)
    if as_json:
        print_json({"actions": nodes})
    else:
        print_lines(as_mermaid(nodes) if mermaid and nodes else as_text(nodes))
