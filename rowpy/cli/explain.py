"""`rowpy explain`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines
from rowpy.config.clusters import Cluster
from rowpy.reports.explanations import Explanation, explain
from rowpy.support.text import counted, printable


@click.command("explain", epilog="Example: rowpy explain analyse workspace/T1.5")
@click.argument("action", shell_complete=options.complete_action)
@click.argument("directory", required=False, shell_complete=options.complete_directory)
@options.as_json
def command(action: str, directory: str | None, as_json: bool) -> None:
    """Say where an action's jobs go and why, and why a directory has its status."""
    context = options.open_project()
    explanations = explain(context, action, directory)
    if as_json:
        print_json({"cluster": context.cluster.name, "actions": explanations})
    else:
        blocks = ("\n".join(map(printable, _lines(each, context.cluster))) for each in explanations)
        print_lines(["\n\n".join(blocks)])


def _lines(explanation: Explanation, cluster: Cluster) -> list[str]:
    size = counted(explanation.group_size, "directory")
    lines = [f"A job of '{explanation.action}' on {size} needs {explanation.needs}."]
    if cluster.scheduler == "bash":
        lines.append(f"On cluster '{cluster.name}' it runs on this machine, with no partition.")
    elif explanation.partition:
        lines.append(f"On cluster '{cluster.name}' it goes to {explanation.partition}.")
    else:
        lines.append(f"No partition of cluster '{cluster.name}' fits.")
    lines += [f"  {each.label}: {each.reason or 'chosen'}" for each in explanation.partitions]
    chosen = {
        name for each in explanation.partitions if each.chosen for name in each.name.split(",")
    }
    if explanation.partition and chosen != set(explanation.partition.split(",")):
        lines.append(
            "A --partition among the sbatch options written by hand overrides that choice."
        )
    if outcome := explanation.directory:
        lines.append(f"Directory '{outcome.name}' is {outcome.status}:")
        lines += [f"  {reason}" for reason in outcome.reasons]
    else:
        lines += [f"Left out: {reason}" for reason in explanation.left_out]
    return lines
