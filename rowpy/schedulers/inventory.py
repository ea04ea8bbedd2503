"""Reads the partitions and nodes of a live Slurm."""

import re

from msgspec import Struct

from rowpy.schedulers.replies import clock, size_in_bytes


class NodeKind(Struct, frozen=True):
    cpus: int
    memory_mb: int
    architecture: str | None
    features: tuple[str, ...]
    gpus: int
    gpu_type: str | None
    """As Slurm's GRES spells it."""


class LivePartition(Struct, frozen=True):
    name: str
    fields: dict[str, str]
    kinds: list[NodeKind]

    def number(self, key: str) -> int | None:
        """None for UNLIMITED, zero or no such field."""
        return _number(self.fields.get(key, ""))

    @property
    def seconds(self) -> int | None:
        return int(clock(self.fields.get("MaxTime", "")) or 0) or None

    @property
    def weights(self) -> dict[str, float]:
        """Billing weights by lower-case resource; memory's is for one GB."""
        found = {}
        pattern = r"([^=,]+)=([0-9]*\.?[0-9]+(?:e-?[0-9]+)?)([KMGT]?)"
        for name, weight, unit in re.findall(
            pattern, self.fields.get("TRESBillingWeights", ""), re.I
        ):
            per_gb = (1 << 30) / (size_in_bytes(f"1{unit.upper() or 'M'}") or 1)
            found[name.lower()] = float(weight) * (per_gb if name.lower() == "mem" else 1)
        return found


def parse_inventory(partitions: str, nodes: str) -> list[LivePartition]:
    """The one-line forms of `scontrol show partition` and `scontrol show node`."""
    kinds: dict[str, dict[NodeKind, None]] = {}
    for node in _records(nodes, "NodeName"):
        for name in node.get("Partitions", "").split(","):
            kinds.setdefault(name, {}).update(dict.fromkeys(_kinds_of(node)))
    return [
        LivePartition(name, fields, list(kinds.get(name, ())))
        for fields in _records(partitions, "PartitionName")
        if (name := fields["PartitionName"])
    ]


def _records(out: str, first_key: str) -> list[dict[str, str]]:
    # Reversed, so that a key=value inside a trailing comment cannot replace the real one.
    lines = (line for line in out.splitlines() if line.startswith(f"{first_key}="))
    return [dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", line))) for line in lines]


def _kinds_of(node: dict[str, str]) -> list[NodeKind]:
    """One for each type of GPU in the node."""
    gpus: dict[str | None, int] = {}
    for resource in re.sub(r"\([^)]*\)", "", node.get("Gres", "")).split(","):
        if found := re.fullmatch(r"gpu(?::([^:]+))?(?::no_consume)?:([0-9]{1,6})", resource):
            gpus[found[1]] = gpus.get(found[1], 0) + int(found[2])
    features = node.get("AvailableFeatures", "").replace("(null)", "").split(",")
    memory = (_number(node.get("RealMemory", "")) or 0) - (
        _number(node.get("MemSpecLimit", "")) or 0
    )
    return [
        NodeKind(
            cpus=_number(node.get("CPUEfctv") or node.get("CPUTot", "")) or 1,
            memory_mb=memory,
            architecture=node.get("Arch"),
            features=tuple(sorted(filter(None, features))),
            gpus=count,
            gpu_type=gpu_type,
        )
        for gpu_type, count in (gpus or {None: 0}).items()
    ]


def _number(text: str) -> int | None:
    return (int(text) or None) if re.fullmatch(r"[0-9]{1,9}", text) else None
