"""`rowpy discover`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_text, terminal
from rowpy.config.sites import choose_cluster
from rowpy.schedulers.slurm.client import Slurm
from rowpy.schedulers.slurm.discovery.cluster_file import describe_cluster, save_cluster


@click.command("discover", epilog="Example: rowpy discover --save")
@click.option(
    "--save", is_flag=True, help="Write it to ~/.config/rowpy/clusters.d/ instead of printing it."
)
@click.option("--name", help="Call the cluster this, instead of Slurm's name for it.")
def command(save: bool, name: str | None) -> None:
    """Describe the Slurm cluster that this machine belongs to."""
    cluster, text = describe_cluster(Slurm(), name)
    if all(partition.prevent_auto_select for partition in cluster.partition):
        terminal.warn(
            "Every partition is used only when named. Remove prevent_auto_select from those that "
            "jobs may go to by themselves."
        )
    if not save:
        print_text(text)
        return
    terminal.tell(f"Saved the cluster '{cluster.name}' in {save_cluster(cluster.name, text)}.")
    chosen = choose_cluster(options.settings().cluster_name)
    if chosen.name != cluster.name:
        terminal.warn(
            f"The cluster '{chosen.name}' still comes first here. Use `--cluster {cluster.name}`."
        )
    elif chosen != cluster:
        terminal.warn(f"An earlier file also defines '{cluster.name}', and is used instead.")
