"""Gives the tasks of a queued array dependencies of their own, which sbatch cannot."""

import tempfile
from collections.abc import Mapping

from rowpy.schedulers import environment
from rowpy.schedulers.calls import QUERY_SECONDS, call, time_limit


def set_dependencies(array: str, by_indexes: Mapping[str, str], target: str | None) -> None:
    """A task that this fails to reach keeps the array's dependency, so errors do no harm."""
    command = ["scontrol", *([f"--clusters={target}"] if target else [])]
    # Through a pipe, scontrol would obey half a line if rowpy were killed while writing it.
    with tempfile.TemporaryFile() as updates:
        for indexes, dependency in by_indexes.items():
            updates.write(f"update JobId={array}_[{indexes}] Dependency={dependency}\n".encode())
        updates.seek(0)
        call(command, environment.for_queries(), time_limit(QUERY_SECONDS), updates)
