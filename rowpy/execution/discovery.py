"""Describes the live Slurm as a cluster file."""

import os
import re
from collections.abc import Iterator
from datetime import date
from functools import reduce
from typing import Any

from rowpy.config.durations import format_duration
from rowpy.config.export import to_toml
from rowpy.config.sites import config_folder, slurm_name
from rowpy.schedulers.inventory import LivePartition, NodeKind, parse_inventory
from rowpy.schedulers.slurm import Slurm
from rowpy.support.errors import ConfigError, SchedulerError
from rowpy.support.processes import this_host
from rowpy.support.text import printable

_BACKENDS = {
    "nvidia": r"nvidia|tesla|quadro|rtx|gtx|geforce|^(gh|gb|[abhklptv])[0-9]{1,4}s?(?![0-9a-z])",
    "amd": r"amd|radeon|instinct|^mi[0-9]{2,3}",
    "intel": r"intel|pvc|^max[_-]?[0-9]{4}",
}
_MODEL = r"(?<![a-z0-9])((?:gh|gb|mi|[abhklptv])[0-9]{1,4}[sxa]?)(?![a-z0-9]|[_.][0-9]+g\b)"

Entry = dict[str, Any]


def describe_cluster(slurm: Slurm, name: str | None) -> tuple[str, str]:
    """The cluster's name and the text of its file."""
    try:
        partitions = parse_inventory(slurm.show("partition"), slurm.show("node"))
    except SchedulerError as error:
        raise SchedulerError(
            f"{error}\nRun `rowpy discover` on a login node of the cluster."
        ) from None
    own_name = slurm.settings.get("ClusterName")
    if not own_name or not partitions:
        raise SchedulerError("Slurm gave no cluster name or no partitions. Try again later.")
    if slurm_name() == own_name.lower():
        identify = {"by_slurm_name": own_name}
    else:
        identify = {"by_hostname": re.sub(r"^([^.]*?)[0-9]+(?=\.|$)", r"\1*", this_host())}
    head: Entry = {"name": name or own_name, "identify": identify, "scheduler": "slurm"}
    limit = slurm.array_limit()
    if limit < 2:
        head["job_arrays"] = False
    if any(partition.weights for partition in partitions):
        head["price_unit"] = "billing units"
    version = slurm.settings.get("SLURM_VERSION", "")
    text = (
        f"# Read from Slurm {version} by `rowpy discover` on {date.today()}.\n"
        "# A job takes the first partition that it fits, so order them as you prefer.\n"
        "# Limits and prices that belong to a QOS or an account are not here.\n"
        f"# An array holds up to {limit} jobs; rowpy asks again whenever it submits.\n\n"
        + to_toml({"cluster": [head]})
    )
    described = [(p, _why_manual(p), list(_entries(p))) for p in partitions]
    # Shared nodes before whole ones, and the site's default first among its like.
    described.sort(
        key=lambda d: (bool(d[1]), _is_exclusive(d[0]), d[0].fields.get("Default") != "YES")
    )
    for _, manual, entries in described:
        for note, entry in entries:
            entry |= {"prevent_auto_select": True} if manual else {}
            note += f" Used only when named, because it is {manual}." if manual else ""
            text += f"\n# {printable(note)}\n[[cluster.partition]]\n{to_toml(entry)}"
    return head["name"], text


def save_cluster(name: str, text: str) -> str:
    folder = f"{config_folder('rowpy')}/clusters.d"
    path = f"{folder}/{re.sub(r'[^A-Za-z0-9_-]', '_', name)}.toml"
    os.makedirs(folder, exist_ok=True)
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise ConfigError(
            f"{path} exists, and was left as it is. Move it away to save a new one."
        ) from None
    return path


def _why_manual(partition: LivePartition) -> str | None:
    fields, name = partition.fields, partition.name.lower()
    reasons = {
        "hidden": fields.get("Hidden") == "YES",
        "closed": fields.get("State", "UP") != "UP"
        or "YES" in (fields.get("RootOnly"), fields.get("ReqResv")),
        "for debugging": re.search(
            r"debug|interactive|(?<![a-z])(dev|devel|development|dbg|test)(?![a-z])", name
        ),
        "preemptible": fields.get("PreemptMode", "OFF") not in ("OFF", "GANG")
        or re.search("preempt|scaven", name),
        "for some groups only": any(
            fields.get(key, "ALL") != "ALL" for key in ("AllowGroups", "AllowAccounts")
        ),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _is_exclusive(partition: LivePartition) -> bool:
    return partition.fields.get("OverSubscribe") == "EXCLUSIVE"


def _entries(partition: LivePartition) -> Iterator[tuple[str, Entry]]:
    """Plainest nodes first. Each entry promises only what holds on every node that it can get."""
    kinds = sorted(partition.kinds, key=lambda k: (k.gpus, k.memory_mb, k.cpus, len(k.features)))
    for with_gpus in (False, True):
        alike = [kind for kind in kinds if bool(kind.gpus) == with_gpus]
        entries = [_entry(partition, _common(alike), None, None)] if alike else []
        for kind in alike if alike[1:] else ():
            typed = (
                kind.gpu_type if any(other.gpu_type != kind.gpu_type for other in alike) else None
            )
            rivals = [other for other in alike if not typed or other.gpu_type == typed]
            feature = min(
                kind.features, key=lambda f: sum(f in r.features for r in rivals), default=None
            )
            matching = [rival for rival in rivals if feature is None or feature in rival.features]
            constraint = feature if len(matching) < len(rivals) else None
            entries.append(_entry(partition, _common(matching), constraint, typed))
            # Slurm picks a node that is large enough for the job, with no help from a feature.
            own = kind if not constraint else None
            if own and (own.memory_mb, own.cpus) != (
                _common(matching).memory_mb,
                _common(matching).cpus,
            ):
                shared = _common(matching).features
                larger = NodeKind(
                    own.cpus, own.memory_mb, own.architecture, shared, own.gpus, own.gpu_type
                )
                entries.append(_entry(partition, larger, None, typed))
        yield from (entry for n, entry in enumerate(entries) if entry not in entries[:n])


def _common(kinds: list[NodeKind]) -> NodeKind:
    def both(a: NodeKind, b: NodeKind) -> NodeKind:
        return NodeKind(
            min(a.cpus, b.cpus),
            min(a.memory_mb, b.memory_mb),
            a.architecture if a.architecture == b.architecture else None,
            tuple(feature for feature in a.features if feature in b.features),
            min(a.gpus, b.gpus),
            a.gpu_type if a.gpu_type == b.gpu_type else None,
        )

    return reduce(both, kinds)


def _entry(
    partition: LivePartition, kind: NodeKind, constraint: str | None, gpu_type: str | None
) -> tuple[str, Entry]:
    cpus = min(kind.cpus, partition.number("MaxCPUsPerNode") or kind.cpus)
    limits = (partition.number("MaxNodes"), partition.number("TotalNodes"))
    least, seconds, weights = (
        partition.number("MinNodes") or 1,
        partition.seconds,
        partition.weights,
    )
    words = (
        [word.lower() for word in ([kind.gpu_type] if kind.gpu_type else kind.features)]
        if kind.gpus
        else []
    )
    models = [found[1] for word in words if (found := re.search(_MODEL, word))]
    backends = [
        b for b, pattern in _BACKENDS.items() if any(re.search(pattern, w) for w in models + words)
    ]
    sizes = [int(found[1]) for word in words if (found := re.search(r"([0-9]{1,4})gb", word))]
    entry = {
        "name": partition.name,
        "minimum_gpus_per_job" if kind.gpus else "maximum_gpus_per_job": min(kind.gpus, 1),
        "cpus_per_node": cpus,
        "gpus_per_node": kind.gpus or None,
        "memory_per_node_mb": min(
            kind.memory_mb, partition.number("MaxMemPerNode") or kind.memory_mb
        )
        or None,
        "minimum_nodes": least if least > 1 else None,
        "maximum_nodes": min(filter(None, limits), default=None),
        "maximum_walltime": format_duration(seconds) if seconds else None,
        "whole_nodes": _is_exclusive(partition) or None,
        "architecture": kind.architecture,
        "features": list(kind.features) or None,
        "constraint": constraint,
        "gpu_backend": backends[0] if backends and (kind.gpu_type or models) else None,
        "gpu_model": models[0] if models and "g." not in words[0] else kind.gpu_type,
        "gpu_memory_mb": sizes[0] * 1024 if sizes and kind.gpu_type else None,
        "slurm_gpus_per_task": f"--gpus-per-task={gpu_type}:" if gpu_type else None,
        "price_per_cpu_hour": weights.get("cpu") or None,
        "price_per_gpu_hour": (
            kind.gpus and weights.get(f"gres/gpu:{kind.gpu_type}".lower(), weights.get("gres/gpu"))
        )
        or None,
        "price_per_gb_hour": weights.get("mem") or None,
        "price_per_node_hour": weights.get("node") or None,
    }
    gpus = f" and {kind.gpus} GPUs" if kind.gpus else ""
    which = f"Its '{constraint}' nodes" if constraint else "Nodes"
    return f"{which} with {cpus} CPUs{gpus}.", {k: v for k, v in entry.items() if v is not None}
