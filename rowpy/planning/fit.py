"""Whether a job fits a partition, and if not, why."""

from collections.abc import Iterator

from rowpy.config.actions import Needs
from rowpy.config.clusters import Partition
from rowpy.config.durations import format_duration
from rowpy.planning.demand import Demand
from rowpy.support.text import counted

_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64"}


def objection(partition: Partition, demand: Demand, needs: Needs) -> str | None:
    """The first reason why the job cannot run there."""
    checks = (
        _totals(partition, demand),
        _sizes(partition, demand),
        unmet_needs(partition, demand, needs),
    )
    return next((reason for reasons in checks for reason in reasons), None)


def offered_memory(partition: Partition, demand: Demand) -> int | None:
    return partition.memory_per_gpu_mb if demand.gpus else partition.memory_per_cpu_mb


def memory_of(partition: Partition, demand: Demand) -> int | None:
    return demand.memory_mb or offered_memory(partition, demand)


def nodes_needed(partition: Partition, demand: Demand) -> int | None:
    """None where the partition does not say how large its nodes are."""
    per_node = partition.gpus_per_node if demand.gpus else partition.cpus_per_node
    if per_node is None:
        return None
    nodes = -(-(demand.gpus or demand.cpus) // per_node)
    if partition.memory_per_node_mb or partition.maximum_nodes:
        # A process cannot be split over nodes, and the scarcest resource sets how many share one.
        nodes = max(nodes, _fewest_nodes(partition, demand))
    return nodes


def unmet_needs(partition: Partition, demand: Demand, needs: Needs) -> Iterator[str]:
    """A need that the partition does not declare is not met."""
    choices = [
        ("architecture", [needs.architecture] if needs.architecture else [], partition.architecture)
    ]
    minimums = [("node memory", needs.minimum_node_memory_mb, partition.memory_per_node_mb)]
    if demand.gpus:  # so that GPU needs in [default.action] leave CPU actions alone
        choices += [
            ("GPU backend", list(needs.gpu_backends), partition.gpu_backend),
            ("GPU model", list(needs.gpu_models), partition.gpu_model),
        ]
        minimums.append(("GPU memory", needs.minimum_gpu_memory_mb, partition.gpu_memory_mb))
    for label, wanted, declared in choices:
        if wanted and _folded(declared or "") not in map(_folded, wanted):
            has = f"its {label} is {declared}" if declared else f"it declares no {label}"
            yield f"{has}, and the job needs {' or '.join(wanted)}"
    for label, minimum, figure in minimums:
        if minimum and (figure or 0) < minimum:
            has = f"its {label} is {figure:,} MB" if figure else f"it declares no {label}"
            yield f"{has}, and the job needs {minimum:,} MB"
    for feature in needs.features:
        if feature.lower() not in map(str.lower, partition.features):
            yield f"it does not declare the feature '{feature}'"


def _folded(name: str) -> str:
    return _ARCHITECTURES.get(name.lower(), name.lower())


def _totals(partition: Partition, demand: Demand) -> Iterator[str]:
    p = partition
    for noun, total, least, most, multiple in [
        ("CPU", demand.cpus, None, p.maximum_cpus_per_job, p.require_cpus_multiple_of),
        (
            "GPU",
            demand.gpus,
            p.minimum_gpus_per_job,
            p.maximum_gpus_per_job,
            p.require_gpus_multiple_of,
        ),
    ]:
        asked = f"the job has {total:,}"
        if most is not None and total > most:
            limit = f"at most {counted(most, noun)}" if most else f"no {noun}s"
            yield f"it takes {limit}, and {asked}"
        if least is not None and total < least:
            yield f"it takes at least {counted(least, noun)}, and {asked}"
        if multiple and (total == 0 or total % multiple):
            yield f"it takes {noun}s in multiples of {multiple:,}, and {asked}"


def _sizes(partition: Partition, demand: Demand) -> Iterator[str]:
    offered = offered_memory(partition, demand)
    if offered and demand.memory_mb and demand.memory_mb > offered:
        unit = "GPU" if demand.gpus else "CPU"
        yield f"it gives {offered:,} MB per {unit}, and the job asks for {demand.memory_mb:,}"
    if partition.maximum_walltime and demand.minutes * 60 > partition.maximum_walltime:
        longest = format_duration(partition.maximum_walltime)
        yield f"it allows {longest}, and the job asks for {format_duration(demand.seconds)}"
    for unit, per_node, per_process in _node_shares(partition, demand):
        if per_process > per_node:
            yield f"a node has {per_node:,} {unit}, and one process needs {per_process:,}"
    nodes = nodes_needed(partition, demand)
    fewest = nodes or _fewest_nodes(partition, demand)
    if partition.maximum_nodes and fewest > partition.maximum_nodes:
        most = counted(partition.maximum_nodes, "node")
        yield f"it takes at most {most}, and the job needs {fewest:,}"
    if partition.minimum_nodes and (nodes or demand.processes) < partition.minimum_nodes:
        least = counted(partition.minimum_nodes, "node")
        yield f"it takes at least {least}, and the job fills {nodes or demand.processes:,}"


def _node_shares(partition: Partition, demand: Demand) -> list[tuple[str, int, int]]:
    """For each resource that both state: its unit, a node's amount and one process's."""
    memory = (memory_of(partition, demand) or 0) * demand.memory_units
    shares = [
        ("CPUs", partition.cpus_per_node, demand.threads or 1),
        ("GPUs", partition.gpus_per_node, demand.gpus_per_process),
        ("MB", partition.memory_per_node_mb, memory),
    ]
    return [(unit, node, process) for unit, node, process in shares if node and process]


def _fewest_nodes(partition: Partition, demand: Demand) -> int:
    per_node = [max(1, node // process) for _, node, process in _node_shares(partition, demand)]
    return -(-demand.processes // min(per_node, default=demand.processes))
