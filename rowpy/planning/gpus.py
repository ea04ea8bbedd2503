"""Lays a job out on nodes, where the site's GPU option counts for a node or for the job."""

from typing import NamedTuple

from msgspec import structs

from rowpy.config.actions import Action
from rowpy.config.clusters import Partition
from rowpy.planning.nodes import divide_up, processes_per_node
from rowpy.planning.overrides import Overrides
from rowpy.planning.totals import Totals, processes_per_directory


class Layout(NamedTuple):
    """Like nodes, each with GPUs for as many processes as it may get."""

    nodes: int
    processes_per_node: int
    option: str
    """The name of the site's GPU option."""

    def filled(self, totals: Totals) -> Totals:
        """What the scheduler hands out, which is more where the processes do not divide evenly."""
        return structs.replace(totals, processes=self.nodes * self.processes_per_node)


def layout_of(
    own: Overrides, action: Action, partition: Partition, totals: Totals
) -> Layout | None:
    """None where the processes may be placed freely, because their GPUs go with them."""
    option = own.shared_gpu_options.get(partition.slurm_gpus_per_task)
    if not (option and totals.processes > 1):
        return None
    room = processes_per_node(partition, totals)
    # A packed directory's step may be unable to span nodes, and would wait for another to end.
    together = (action.group.parallel and processes_per_directory(action)) or 1
    if together > room or totals.processes % together:
        together = 1
    pieces = totals.processes // together
    nodes = max(divide_up(pieces, room // together), min(pieces, partition.minimum_nodes or 1))
    own_nodes, own_room = own.nodes, own.processes_per_node
    each = min(own_room, totals.processes) or divide_up(pieces, own_nodes or nodes) * together
    if own_room:
        nodes = divide_up(totals.processes, each)
    return Layout(own_nodes or nodes, each, option)
