"""The most that a job can cost."""

from math import ceil, inf
from typing import NamedTuple

from rowpy.config.clusters import Cluster, Partition
from rowpy.planning.nodes import cpus_per_process, divide_up, fewest_nodes, nodes_needed
from rowpy.planning.placement import Placement, node_range
from rowpy.planning.totals import Overrides, Totals


class Allocation(NamedTuple):
    """The most that a job can be given. None is an amount that nothing bounds."""

    cpus: int | None
    gpus: int | None
    gigabytes: float | None
    nodes: int | None


def price_per_hour(placement: Placement) -> float | None:
    """The price in the dearest of the chosen partitions; None if any one's is unknown."""
    if placement.overrides.resizing or not placement.chosen:
        return None
    prices = [_price(placement, partition) for partition in placement.chosen]
    return None if None in prices else max(filter(None, prices))


def units_held(placement: Placement) -> int:
    """The most GPUs that a GPU job holds, else the most CPUs: on whole nodes, all of theirs."""
    totals = placement.totals
    held = [
        _allocation(placement, partition)
        for partition in placement.chosen
        if placement.layout or partition.whole_nodes or placement.overrides.whole_nodes
    ]
    return max([totals.units, *((each.gpus if totals.gpus else each.cpus) or 0 for each in held)])


def charge(cluster: Cluster, per_hour: float | None, seconds: float) -> float | None:
    if per_hour is None:
        return None
    hours = max(seconds, cluster.minimum_charged_walltime or 0) / 3600
    return max(tidy(per_hour * hours), cluster.minimum_charge or 0) if seconds else 0.0


def tidy(amount: float) -> float:
    """Without the noise of binary fractions, so that 2 * 1.48 * 3 is 8.88."""
    return float(f"{amount:.12g}")


def _price(placement: Placement, partition: Partition) -> float | None:
    rates = [
        partition.price_per_cpu_hour,
        partition.price_per_gpu_hour,
        partition.price_per_gb_hour,
        partition.price_per_node_hour,
    ]
    shares = []
    for amount, rate in zip(_allocation(placement, partition), rates):
        if rate and amount is None:
            return None
        shares.append((amount or 0) * (rate or 0))
    price = sum(shares) if placement.cluster.sum_prices else max(shares)
    if (step := partition.price_step) and price / step < inf:
        price = ceil(tidy(price / step)) * step
    return price or None


def _allocation(placement: Placement, partition: Partition) -> Allocation:
    totals, own = placement.settled_totals, placement.overrides
    if placement.layout:
        totals = placement.layout.filled(totals)
    is_whole = own.whole_nodes or _gives_whole_nodes(partition)
    nodes = _most_nodes(placement, partition, is_whole)
    asked = totals.memory_mb if placement.cluster.memory_option else None
    cpus = totals.processes * _cpus_for_process(partition, totals, own)
    if not is_whole:
        megabytes = _memory(partition, totals, asked, cpus, nodes or totals.processes)
        return Allocation(cpus, totals.gpus, megabytes / 1024, nodes)
    if nodes is None:
        return Allocation(None, None, None, None)
    node_cpus, node_gpus = partition.cpus_per_node, partition.gpus_per_node
    cpus = max(cpus, nodes * (node_cpus or 0))
    if partition.memory_per_node_mb:
        each = max(partition.memory_per_node_mb, partition.default_memory_per_node_mb or 0)
        megabytes = nodes * each
    else:
        megabytes = _memory(partition, totals, asked, cpus, nodes)
    # row's keys can imply whole nodes while giving only their CPUs or only their GPUs.
    is_stated = partition.whole_nodes or own.whole_nodes
    return Allocation(
        cpus=None if is_stated and not node_cpus else cpus,
        gpus=None if totals.gpus and not node_gpus else max(totals.gpus, nodes * (node_gpus or 0)),
        gigabytes=megabytes / 1024,
        nodes=nodes,
    )


def _most_nodes(placement: Placement, partition: Partition, is_whole: bool) -> int | None:
    totals, asked = placement.settled_totals, node_range(placement)
    if 1 in (partition.maximum_nodes, totals.processes):
        return 1
    if asked and (asked[0] == asked[1] or placement.action.needs.placement == "spread"):
        return asked[1]
    if is_whole and not placement.overrides.scatters and nodes_needed(partition, totals):
        # No node is partly taken, so the job gets no more of them than it must.
        return max(fewest_nodes(partition, totals), asked[0] if asked else 1)
    return asked[1] if asked else None


def _cpus_for_process(partition: Partition, totals: Totals, own: Overrides) -> int:
    cpus, multiple = cpus_per_process(partition, totals), partition.charged_cpus_multiple_of or 1
    if not totals.threads:
        cpus = max(cpus, (totals.gpus_per_process or 0) * (partition.default_cpus_per_gpu or 0))
    cores = cpus if own.one_thread_per_core else divide_up(cpus, multiple)
    return cores * multiple


def _memory(partition: Partition, totals: Totals, asked: int | None, cpus: int, nodes: int) -> int:
    if asked and totals.gpus:
        return asked * totals.gpus
    if asked:
        return min(asked, partition.maximum_memory_per_cpu_mb or asked) * cpus
    if totals.gpus and partition.default_memory_per_gpu_mb:
        return partition.default_memory_per_gpu_mb * totals.gpus
    return max(
        (partition.default_memory_per_cpu_mb or 0) * cpus,
        (partition.default_memory_per_node_mb or 0) * nodes,
    )


def _gives_whole_nodes(partition: Partition) -> bool:
    """row's cluster files have no whole_nodes: they ask for multiples of a node's size instead."""
    cpu_multiples = (partition.require_cpus_multiple_of, partition.warn_cpus_not_multiple_of)
    gpu_multiples = (partition.require_gpus_multiple_of, partition.warn_gpus_not_multiple_of)
    return (
        partition.whole_nodes
        or (partition.cpus_per_node or 0) in cpu_multiples
        or (partition.gpus_per_node or 0) in gpu_multiples
    )
