"""Turns a partition's billing weights, and what Slurm adds to a request, into prices."""

import re

from msgspec import structs

from rowpy.config.clusters import Partition
from rowpy.schedulers.slurm.discovery.inventory import LivePartition, NodeKind, whole_number
from rowpy.schedulers.slurm.discovery.node_sets import NodeSet


def adds_weights(settings: dict[str, str]) -> bool:
    """Slurm bills the sum of a job's weighted resources, unless told to take the largest."""
    return "MAX_TRES" not in settings.get("PriorityFlags", "").split(",")


def with_prices(entry: Partition, partition: LivePartition, node_set: NodeSet) -> Partition:
    weights, kinds = partition.weights, {partition.nodes[name] for name in node_set.nodes}
    adds = adds_weights(partition.settings)
    entry = structs.replace(
        entry,
        price_per_gpu_hour=_gpu_price(entry, node_set, kinds, weights, adds),
        price_per_gb_hour=weights.get("mem"),
        price_per_node_hour=weights.get("node"),
    )
    if "cpu" in weights:
        # MaxCPUsPerNode may hold a job to part of a whole node, all of which it pays for.
        scale = node_set.promise.cpus / (entry.cpus_per_node or 1) if entry.whole_nodes else 1
        entry = structs.replace(entry, price_per_cpu_hour=weights["cpu"] * scale)
    if weights.keys() & {"cpu", "mem"} and not entry.whole_nodes:
        entry = structs.replace(
            entry,
            charged_cpus_multiple_of=_cpus_given_together(partition, kinds),
            default_cpus_per_gpu=_per_gpu("DefCpuPerGPU", entry, partition),
        )
    per_cpu, _ = memory_setting("DefMem", partition)
    limits_processes = (per_cpu or 0) * node_set.promise.cpus > node_set.promise.memory_mb
    if "mem" in weights or limits_processes:
        entry = _with_default_memory(entry, partition, kinds)
    return entry


def memory_setting(prefix: str, partition: LivePartition) -> tuple[int | None, int | None]:
    """The figures per CPU and per node. Either one on the partition replaces the cluster's."""
    for fields in (partition.fields, partition.settings):
        per_cpu = whole_number(fields.get(f"{prefix}PerCPU", ""))
        per_node = whole_number(fields.get(f"{prefix}PerNode", ""))
        if per_cpu or per_node:
            return per_cpu, per_node
    return None, None


def _gpu_price(
    entry: Partition, node_set: NodeSet, kinds: set[NodeKind], weights: dict[str, float], adds: bool
) -> float | None:
    """The hourly price of the dearest GPU that the job can get."""

    def weight(gres_type: str) -> float:
        both = weights.get("gres/gpu", 0), weights.get(f"gres/gpu:{gres_type.lower()}", 0)
        return sum(both) if adds else max(both)

    if not node_set.promise.gpus:
        return None
    if entry.whole_nodes:
        bills = (sum(weight(name) * count for name, count in kind.gpus) for kind in kinds)
        return max(bills) / node_set.promise.gpus or None
    names = {name for kind in kinds for name, _ in kind.gpus}
    return max(weight(n) for n in names if node_set.promise.gres_type in (None, n)) or None


def _cpus_given_together(partition: LivePartition, kinds: set[NodeKind]) -> int | None:
    """Slurm hands out whole cores, or at some sites whole sockets."""
    by_socket = "CR_SOCKET" in partition.joined("SelectTypeParameters").upper()
    most = max(
        min(kind.cpus, kind.threads_per_core * (kind.cores_per_socket if by_socket else 1))
        for kind in kinds
    )
    return most if most > 1 else None


def _with_default_memory(
    entry: Partition, partition: LivePartition, kinds: set[NodeKind]
) -> Partition:
    per_cpu, per_node = memory_setting("DefMem", partition)
    if not per_cpu and not per_node:  # then a job gets all of a node's memory
        per_node = max(kind.memory_mb for kind in kinds) or None
    return structs.replace(
        entry,
        default_memory_per_cpu_mb=per_cpu,
        default_memory_per_gpu_mb=_per_gpu("DefMemPerGPU", entry, partition),
        default_memory_per_node_mb=per_node,
    )


def _per_gpu(name: str, entry: Partition, partition: LivePartition) -> int | None:
    found = re.search(rf"{name}=([0-9]+)", partition.joined("JobDefaults"))
    return whole_number(found[1]) if found and entry.gpus_per_node else None
