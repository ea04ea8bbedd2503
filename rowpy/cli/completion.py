"""Tab completion."""

import os
from contextlib import suppress

import click
from click.shell_completion import get_completion_class

from rowpy.config.sites import all_clusters
from rowpy.config.workflow import load_workflow
from rowpy.support.errors import Error

MOST_CANDIDATES = 5000


def print_hook(group: click.Command, shell: str, variable: str) -> None:
    hook = get_completion_class(os.path.basename(shell))
    if hook is None:
        raise click.UsageError("COMPLETE must be bash, zsh or fish.")
    click.echo(hook(group, {}, "rowpy", variable).source())


def candidates(kind: str, start: str) -> list[str]:
    names: list[str] = []
    with suppress(Error, OSError):
        if kind == "cluster":
            names = [cluster.name for cluster in all_clusters()]
        elif kind == "action":
            names = list(load_workflow(".").depths)
        else:
            folder = os.path.dirname(start)
            entries = os.scandir(folder or load_workflow(".").workspace_folder)
            names = [
                os.path.join(folder, e.name) for e in entries if e.name[0] != "." and e.is_dir()
            ]
    return sorted({n for n in names if n.startswith(start) and n.isprintable()})[:MOST_CANDIDATES]
