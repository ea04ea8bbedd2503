"""The most that a job can cost."""

from math import inf

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster, Partition
from rowpy.planning.demand import Demand
from rowpy.planning.placement import Placement
from rowpy.planning.sbatch_options import node_range, requested_memory, users_options

# With one of these among the user's own options, the job is not the one that rowpy priced.
_OVERRIDING = {
    *("array", "clusters", "partition", "time", "nodes", "spread-job"),
    *("ntasks", "ntasks-per-gpu", "cpus-per-gpu", "cpus-per-task"),
    *("gpus", "gpus-per-node", "gpus-per-task", "gres"),
    *("mem", "mem-per-cpu", "mem-per-gpu"),
}


def price_per_hour(cluster: Cluster, action: Action, placement: Placement) -> float | None:
    """For the dearest of the chosen partitions; None if any one's is unknown."""
    given = users_options(cluster, action)
    if overriding_options(cluster, action) or not placement.chosen:
        return None
    nodes, memory = node_range(cluster, action, placement), requested_memory(cluster, placement)
    prices = [
        _largest_share(
            partition, placement.demand, nodes and nodes[1], memory, "exclusive" in given
        )
        for partition in placement.chosen
    ]
    return None if None in prices else max(filter(None, prices))


def charge(cluster: Cluster, per_hour: float | None, seconds: float) -> float | None:
    if per_hour is None:
        return None
    return round(per_hour * max(seconds, cluster.minimum_charged_walltime or 0) / 3600, 9)


def overriding_options(cluster: Cluster, action: Action) -> list[str]:
    return sorted(_OVERRIDING.intersection(users_options(cluster, action)))


def _largest_share(
    partition: Partition, demand: Demand, nodes: int | None, memory: int | None, exclusive: bool
) -> float | None:
    p = partition
    nodes = nodes or (1 if 1 in (p.maximum_nodes, demand.processes) else None)
    cpus, gpus = demand.cpus, demand.gpus
    megabytes = (memory or 0) * demand.memory_units * demand.processes
    if exclusive or _gives_whole_nodes(p):
        if nodes is None:
            return None
        cpus = max(cpus, nodes * (p.cpus_per_node or 0))
        gpus = max(gpus, nodes * (p.gpus_per_node or 0))
        megabytes = max(megabytes, nodes * (p.memory_per_node_mb or 0))
    if nodes is None and _is_price(p.price_per_node_hour):
        return None
    shares = [
        (cpus, p.price_per_cpu_hour),
        (gpus, p.price_per_gpu_hour),
        (megabytes / 1024, p.price_per_gb_hour),
        (nodes, p.price_per_node_hour),
    ]
    return max((n * price for n, price in shares if n and price and _is_price(price)), default=None)


def _is_price(price: float | None) -> bool:
    return price is not None and 0 < price < inf


def _gives_whole_nodes(p: Partition) -> bool:
    """row's files say so by asking for multiples of a node's size."""
    by_cpus = p.cpus_per_node and p.cpus_per_node in (
        p.require_cpus_multiple_of,
        p.warn_cpus_not_multiple_of,
    )
    by_gpus = p.gpus_per_node and p.gpus_per_node in (
        p.require_gpus_multiple_of,
        p.warn_gpus_not_multiple_of,
    )
    return bool(p.whole_nodes or by_cpus or by_gpus)
