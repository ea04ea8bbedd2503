"""Reads the partitions and nodes of a live Slurm."""

import re
from collections import Counter

from msgspec import Struct

_GPU_RESOURCE = re.compile(r"gpu(?::(?!no_consume)([^:]+))?(?::no_consume)?:([0-9]{1,6})")
_WEIGHT = re.compile(r"([^=]+)=([0-9]*\.?[0-9]+(?:e[-+]?[0-9]{1,2})?)([kmgtp]?)")
_UNITS_IN_A_GB = {"k": 1024**2, "": 1024, "m": 1024, "g": 1, "t": 1 / 1024, "p": 1 / 1024**2}


class NodeKind(Struct, frozen=True):
    cpus: int
    memory_mb: int
    """The memory that jobs can have; 0 if Slurm does not say."""
    architecture: str | None
    features: frozenset[str]
    gpus: tuple[tuple[str, int], ...]
    """Each type as Slurm's GRES spells it, empty for an untyped one, with its count."""
    threads_per_core: int
    cores_per_socket: int


class LivePartition(Struct, frozen=True):
    name: str
    fields: dict[str, str]
    nodes: dict[str, NodeKind]
    settings: dict[str, str] = {}
    """The cluster's configuration, which holds wherever `fields` are silent."""

    def number(self, key: str) -> int | None:
        return whole_number(self.fields.get(key, ""))

    def joined(self, key: str) -> str:
        """The partition's list and then the cluster's, as one comma-separated list."""
        return f"{self.fields.get(key, '')},{self.settings.get(key, '')}"

    @property
    def is_default(self) -> bool:
        return self.fields.get("Default") == "YES"

    @property
    def weights(self) -> dict[str, float]:
        """Billing weights above zero, by lower-case resource; memory's is for one GB."""
        found = {}
        for part in self.fields.get("TRESBillingWeights", "").lower().split(","):
            if (weight := _WEIGHT.fullmatch(part)) and float(weight[2]):
                name, amount, unit = weight.groups()
                found[name] = float(amount) * (_UNITS_IN_A_GB[unit] if name == "mem" else 1)
        return found


def parse_inventory(partitions: str, nodes: str) -> list[LivePartition]:
    """Parse the one-line forms of `scontrol show partition` and `scontrol show node`."""
    members: dict[str, dict[str, NodeKind]] = {}
    for fields in _records(nodes, "NodeName"):
        kind = _kind_of(fields)
        for name in fields.get("Partitions", "").split(","):
            members.setdefault(name, {})[fields["NodeName"]] = kind
    return [
        LivePartition(fields["PartitionName"], fields, members.get(fields["PartitionName"], {}))
        for fields in _records(partitions, "PartitionName")
    ]


def whole_number(text: str) -> int | None:
    """None for UNLIMITED, zero and anything else that is not a count."""
    return (int(text) or None) if re.fullmatch(r"[0-9]{1,9}", text) else None


def _records(out: str, first_key: str) -> list[dict[str, str]]:
    lines = (
        line for line in out.replace("\0", "").split("\n") if re.match(rf"{first_key}=\S", line)
    )
    # Reversed, so that a key=value inside a trailing comment cannot replace the real one.
    return [dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", line))) for line in lines]


def _kind_of(fields: dict[str, str]) -> NodeKind:
    def number(key: str) -> int:
        return whole_number(fields.get(key, "")) or 0

    gpus = Counter[str]()
    for resource in re.sub(r"\([^()]*\)", "", fields.get("Gres", "")).split(","):
        if found := _GPU_RESOURCE.fullmatch(resource):
            gpus[found[1] or ""] += int(found[2])
    features = set(fields.get("AvailableFeatures", "").split(",")) - {"", "(null)"}
    return NodeKind(
        cpus=number("CPUEfctv") or number("CPUTot") or 1,
        memory_mb=max(0, number("RealMemory") - number("MemSpecLimit")),
        architecture=fields.get("Arch") or None,
        features=frozenset(features),
        gpus=tuple(sorted((+gpus).items())),
        threads_per_core=number("ThreadsPerCore") or 1,
        cores_per_socket=number("CoresPerSocket") or 1,
    )
