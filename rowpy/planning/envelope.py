"""The sbatch options that identify a batch: its name, log, array and dependency."""

import os
import re

from msgspec import Struct

from rowpy.config.clusters import Cluster
from rowpy.planning.batches import Batch, index_ranges
from rowpy.planning.directives import directive
from rowpy.planning.user_options import users_options
from rowpy.support.text import printable

LOCAL_LOG_FOLDER = ".rowpy/logs"
_LONGEST_NAME = 200


class Envelope(Struct, frozen=True):
    name: str
    log: str
    """The log's path, with Slurm's % codes."""
    leading: list[str]
    """Directives before those of the job's resources."""
    trailing: list[str]
    """Directives that must override the user's."""
    arguments: list[str]
    """The options that tracking relies on. On sbatch's command line nothing overrides them."""


def make_envelope(cluster: Cluster, batch: Batch, token: str) -> Envelope:
    action = batch.kind.action
    given = users_options(cluster, action)
    more = sum(len(task.job.directories) for task in batch.tasks) - 1
    default_name = f"{action.name}-{batch.tasks[0].job.directories[0]}"[:_LONGEST_NAME]
    name = given.get("job-name") or printable(default_name) + (f"+{more}" if more else "")
    vital = {"job-name": f"{name}-{token}"}
    if "singleton" in given.get("dependency", ""):
        # singleton compares whole names, so here the token has to go elsewhere.
        vital = {"job-name": name, "comment": f"{given.get('comment', '')}-{token}".lstrip("-")}
    if batch.array:
        vital["array"] = index_ranges([task.index for task in batch.tasks])
    # Slurm cannot mix "and" with "or" in one dependency.
    if waits_for := batch.dependency(may_use_or="dependency" not in given):
        vital["dependency"] = ",".join(filter(None, [given.get("dependency"), waits_for]))
    log = _log_pattern(cluster, batch, name)
    leading = [directive(option, value) for option, value in vital.items()]
    leading.insert(1, directive("output", log))
    leading.append(directive("open-mode", "append"))
    return Envelope(
        name=vital["job-name"],
        log=given.get("output", log),
        leading=leading,
        trailing=[directive(option, value) for option, value in vital.items() if option in given],
        arguments=[f"--{option}={value}" for option, value in vital.items()],
    )


def _log_pattern(cluster: Cluster, batch: Batch, job_name: str) -> str:
    action = batch.kind.action
    own = action.options_on(cluster.name)
    folder = own.output_file_path or (LOCAL_LOG_FOLDER if cluster.scheduler == "bash" else "")
    name = own.output_file_name or "{action_name}-" + ("%A_%a.out" if batch.array else "%j.out")

    def replace(found: re.Match[str]) -> str:
        text = job_name if found[0] == "%x" else action.name
        # A backslash would turn off Slurm's codes, and a slash would name a folder.
        return "%%" if found[0] == "%%" else re.sub(r"[\\/]", "_", text).replace("%", "%%")

    return re.sub(r"%%|%x|\{action_name\}", replace, os.path.join(folder, name))
