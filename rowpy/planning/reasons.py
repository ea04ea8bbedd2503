"""Sums up why each partition won or lost, without repeating entries that share a name."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from rowpy.config.clusters import Cluster, Partition
from rowpy.planning.fit import is_for_other_jobs
from rowpy.planning.totals import Totals
from rowpy.support.text import counted

Entry = tuple[Partition, str | None]
_TRAITS: list[Callable[[Partition], object]] = [
    lambda p: p.gpu_model,
    lambda p: p.constraint,
    lambda p: p.minimum_nodes and f"from {counted(p.minimum_nodes, 'node')}",
    lambda p: p.memory_per_node_mb and f"{p.memory_per_node_mb:,} MB",
    lambda p: p.cpus_per_node and counted(p.cpus_per_node, "CPU"),
]


class PartitionChoice(Struct, frozen=True):
    name: str
    label: str
    """The name, with what sets this entry apart from others of that name."""
    chosen: bool
    reason: str | None


def partition_choices(
    cluster: Cluster, totals: Totals, reasons: Sequence[str | None]
) -> list[PartitionChoice]:
    by_name: dict[str, list[Entry]] = {}
    for partition, reason in zip(cluster.partition, reasons):
        by_name.setdefault(partition.name, []).append((partition, reason))
    found = []
    for name, entries in by_name.items():
        telling = _telling(entries, totals)
        labels = _labels(name, [partition for partition, _ in telling])
        found += [
            PartitionChoice(name, label, reason is None, reason)
            for label, (_, reason) in zip(labels, telling)
        ]
    return found


def _telling(entries: list[Entry], totals: Totals) -> list[Entry]:
    """The entries worth showing: one for each reason, among those for this sort of job."""
    entries = [entry for entry in entries if not is_for_other_jobs(entry[0], totals)] or entries
    for place, (chosen, reason) in enumerate(entries):
        if reason is None:  # after the winner, only entries with another GPU model matter
            rivals = [entry for entry in entries[place:] if entry[0].gpu_model != chosen.gpu_model]
            entries = entries[: place + 1] + rivals
            break
    firsts: dict[str | None, Entry] = {}
    for entry in entries:
        firsts.setdefault(entry[1], entry)
    return list(firsts.values())


def _labels(name: str, partitions: list[Partition]) -> list[str]:
    traits: list[list[str]] = [[] for _ in partitions]
    for trait in _TRAITS:
        values = [trait(partition) for partition in partitions]
        are_told_apart = len(set(map(tuple, traits))) == len(partitions)
        if len(set(values)) > 1 and not are_told_apart:
            traits = [[*known, str(v)] if v else known for known, v in zip(traits, values)]
    return [f"{name} ({', '.join(dict.fromkeys(known))})" if known else name for known in traits]
