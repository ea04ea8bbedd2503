"""Asks for a job's GPUs with the site's option, which may count for a process, node or job."""

import re
from typing import NamedTuple

from msgspec import structs

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster, Partition
from rowpy.planning.directives import directive, options_in
from rowpy.planning.nodes import divide_up, processes_per_node
from rowpy.planning.totals import Totals, processes_per_directory
from rowpy.planning.user_options import users_options
from rowpy.support.errors import PlanError

_NOT_PER_PROCESS = ("gres", "gpus-per-node", "gpus")


class Layout(NamedTuple):
    """Like nodes, each with GPUs for as many processes as it may get."""

    nodes: int
    processes_per_node: int
    option: str
    """The long name of the site's GPU option."""

    def filled(self, totals: Totals) -> Totals:
        """What Slurm hands out, which is more where the processes do not divide evenly."""
        return structs.replace(totals, processes=self.nodes * self.processes_per_node)


def layout_of(
    cluster: Cluster, action: Action, partition: Partition, totals: Totals
) -> Layout | None:
    """None where Slurm may place the processes freely, because their GPUs go with them."""
    if not (totals.gpus and cluster.gpu_option and totals.processes > 1):
        return None
    option = _read(cluster, partition)[0]
    if option not in _NOT_PER_PROCESS:
        return None
    room = processes_per_node(partition, totals)
    # A packed directory's step may be unable to span nodes, and would wait for another to end.
    together = (action.group.parallel and processes_per_directory(action)) or 1
    if together > room or totals.processes % together:
        together = 1
    pieces = totals.processes // together
    nodes = max(divide_up(pieces, room // together), min(pieces, partition.minimum_nodes or 1))
    given = users_options(cluster, action)
    own_nodes, own_room = _count(given.get("nodes")), _count(given.get("ntasks-per-node"))
    each = min(own_room, totals.processes) or divide_up(pieces, own_nodes or nodes) * together
    if own_room:
        nodes = divide_up(totals.processes, each)
    return Layout(own_nodes or nodes, each, option)


def gpu_options(
    cluster: Cluster, partition: Partition, totals: Totals, layout: Layout | None
) -> list[str]:
    if not (totals.gpus_per_process and cluster.gpu_option):
        return []
    written, gpu_type = _written(cluster, partition), _read(cluster, partition)[1]
    if layout is None:
        return [f"{written}{totals.gpus_per_process}"]
    per_node = layout.processes_per_node * totals.gpus_per_process
    lines = [f"{written}{per_node * (layout.nodes if layout.option == 'gpus' else 1)}"]
    if layout.option == "gpus" and layout.nodes > 1:  # else a node may get fewer than it needs
        lines.append(directive("gpus-per-node", f"{gpu_type}{per_node}"))
    return [*lines, directive("ntasks-per-node", layout.processes_per_node)]


def step_gpu_options(layout: Layout | None) -> list[str]:
    """srun inherits these options from the job, and each step would then claim all its GPUs."""
    return ["--gpus=0", "--gpus-per-node=0"] if layout and layout.option != "gres" else []


def _written(cluster: Cluster, partition: Partition) -> str:
    return partition.slurm_gpus_per_task or cluster.slurm_gpus_per_task


def _read(cluster: Cluster, partition: Partition) -> tuple[str, str]:
    """The long name of the option that takes the count, and the text before it, such as a type."""
    try:
        options = options_in([_written(cluster, partition) + "1"])
    except ValueError as error:
        raise PlanError(f"slurm_gpus_per_task of cluster '{cluster.name}', {error}.") from None
    name, value = options.popitem() if options else ("", "")
    return name, value[:-1]


def _count(value: str | None) -> int:
    """The first number of an option's value, or 0."""
    found = re.match(r"[0-9]{1,9}", value or "")
    return int(found[0]) if found else 0
