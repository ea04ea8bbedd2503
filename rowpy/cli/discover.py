import click

from rowpy.cli import options
from rowpy.cli.terminal import print_text, terminal
from rowpy.project import Project


@click.command("discover", epilog="Example: rowpy discover --save")
@options.flag("--save", "Write it to ~/.config/rowpy/clusters.d/ instead of printing it.")
@click.option("--name", help="Call the cluster this, instead of Slurm's name for it.")
def command(save: bool, name: str | None) -> None:
    """Describe the Slurm cluster that this machine belongs to."""
    text = Project.discover(name, save=save, settings=options.settings(), feedback=terminal)
    if not save:
        print_text(text)
