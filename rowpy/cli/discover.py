"""`rowpy discover`."""

import click

from rowpy.cli import options
from rowpy.cli.terminal import print_text, terminal
from rowpy.config.sites import choose_cluster
from rowpy.execution.discovery import describe_cluster, save_cluster
from rowpy.schedulers.slurm import Slurm


@click.command("discover", epilog="Example: rowpy discover --save")
@click.option(
    "--save", is_flag=True, help="Write it to ~/.config/rowpy/clusters.d/ instead of printing it."
)
@click.option("--name", help="Call the cluster this, instead of Slurm's name for it.")
def command(save: bool, name: str | None) -> None:
    """Describe the Slurm cluster that this machine belongs to."""
    name, text = describe_cluster(Slurm(), name)
    if not save:
        print_text(text)
        return
    terminal.tell(f"Saved the cluster '{name}' in {save_cluster(name, text)}.")
    chosen = choose_cluster(options.settings().cluster_name).name
    if chosen != name:
        terminal.warn(f"The cluster '{chosen}' still comes first here. Use `--cluster {name}`.")
