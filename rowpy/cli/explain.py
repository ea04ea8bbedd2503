import click

from rowpy.cli import options
from rowpy.cli.terminal import print_json, print_lines
from rowpy.reports.explanations import Explanation
from rowpy.support.text import counted, printable


@click.command("explain", epilog="Example: rowpy explain analyse workspace/T1.5")
@click.argument("action", shell_complete=options.complete_action)
@click.argument("directory", required=False, shell_complete=options.complete_directory)
@options.as_json
def command(action: str, directory: str | None, as_json: bool) -> None:
    """Say where an action's jobs go and why, and why a directory has its status."""
    project = options.open_project()
    explanations, cluster = project.explain(action, directory), project.cluster
    if as_json:
        print_json({"cluster": cluster, "actions": explanations})
    else:
        blocks = (_lines(each, cluster, project.runs_here) for each in explanations)
        print_lines(["\n\n".join("\n".join(map(printable, block)) for block in blocks)])


def _lines(explanation: Explanation, cluster: str, runs_here: bool) -> list[str]:
    size = counted(explanation.group_size, "directory")
    lines = [f"A job of '{explanation.action}' on {size} needs {explanation.needs}."]
    if runs_here:
        lines.append(f"On cluster '{cluster}' it runs on this machine, with no partition.")
    elif explanation.partition:
        lines.append(f"On cluster '{cluster}' it goes to {explanation.partition}.")
    else:
        lines.append(f"No partition of cluster '{cluster}' fits.")
    lines += [f"  {each.label}: {each.reason or 'chosen'}" for each in explanation.partitions]
    chosen = {
        name for each in explanation.partitions if each.chosen for name in each.name.split(",")
    }
    if explanation.partition and chosen != set(explanation.partition.split(",")):
        lines.append(
            "A --partition among the sbatch options written by hand overrides that choice."
        )
    if directory := explanation.directory:
        lines.append(f"Directory '{directory.name}' is {directory.status}:")
        lines += [f"  {reason}" for reason in directory.reasons]
    else:
        lines += [f"Left out: {reason}" for reason in explanation.left_out]
    return lines
