"""Describes the cluster that this machine belongs to, and saves its file."""

import os
import re

from rowpy.config.sites import choose_cluster, config_folder
from rowpy.schedulers import describe_cluster
from rowpy.support import files
from rowpy.support.errors import ConfigError
from rowpy.support.feedback import Feedback


def discover(name: str | None, save: bool, in_use: str | None, feedback: Feedback) -> str:
    """Return the file's text. `in_use` is the cluster that the user has named, if any."""
    cluster, text = describe_cluster(name)
    if all(partition.prevent_auto_select for partition in cluster.partition):
        feedback.warn(
            "Every partition is used only when named. Remove prevent_auto_select from those that "
            "jobs may go to by themselves."
        )
    if not save:
        return text
    feedback.tell(f"Saved the cluster '{cluster.name}' in {_save(cluster.name, text)}.")
    chosen = choose_cluster(in_use)
    if chosen.name != cluster.name:
        feedback.warn(
            f"The cluster '{chosen.name}' still comes first here. Use `--cluster {cluster.name}`."
        )
    elif chosen != cluster:
        feedback.warn(f"An earlier file also defines '{cluster.name}', and is used instead.")
    return text


def _save(name: str, text: str) -> str:
    path = f"{config_folder('rowpy')}/clusters.d/{re.sub(r'[^A-Za-z0-9_-]', '_', name)}.toml"
    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        open(path, "x").close()  # takes the name; an empty file holds no clusters, and is valid
    except FileExistsError:
        raise ConfigError(
            f"{path} exists, and was left as it is. Move it away to save a new one."
        ) from None
    try:
        files.publish(path, text.encode())
    except BaseException:
        files.remove(path)
        raise
    return path
