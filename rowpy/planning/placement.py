"""Chooses a job's partition, and keeps the reason why each other one lost."""

from math import lcm

from msgspec import Struct, structs

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster, Partition
from rowpy.planning.demand import Demand
from rowpy.planning.fit import objection, offered_memory
from rowpy.support.errors import PlanError
from rowpy.support.text import counted, did_you_mean


class Placement(Struct, frozen=True):
    demand: Demand
    """What is asked of Slurm. A packed job may ask for more than it uses, to fill its nodes."""
    chosen: tuple[Partition, ...]
    """Empty if none fits; several where the action offers Slurm a choice."""
    reasons: tuple[str | None, ...]
    """For each of the cluster's partitions, why it lost."""

    @property
    def name(self) -> str | None:
        return ",".join(partition.name for partition in self.chosen) or None


def place(cluster: Cluster, action: Action, demand: Demand) -> Placement:
    placement = _place(cluster, action, demand)
    if action.group.parallel and not placement.chosen:
        for processes in sorted({_filling(partition, demand) for partition in cluster.partition}):
            padded = _place(cluster, action, structs.replace(demand, processes=processes))
            if padded.chosen:
                return padded
    return placement


def no_partition_error(cluster: Cluster, action: Action, placement: Placement) -> PlanError:
    demand = placement.demand
    reasons = zip(cluster.partition, placement.reasons)
    lines = [f"  {label(partition)}: {reason}." for partition, reason in reasons]
    return PlanError(
        f"No partition of '{cluster.name}' fits a job of '{action.name}' with "
        f"{counted(demand.cpus, 'CPU')} and {counted(demand.gpus, 'GPU')}:\n"
        + "\n".join(lines or ["  The cluster has no partitions."])
        + "\nChange the action's resources, needs or group.maximum_size, or name a partition in "
        f"submit_options.{cluster.name}.partition."
    )


def label(partition: Partition) -> str:
    """Tells apart the entries that share a name."""
    kind = partition.constraint or (partition.slurm_gpus_per_task and partition.gpu_model)
    return f"{partition.name} ({kind})" if kind else partition.name


def placement_warnings(action: Action, placement: Placement) -> list[str]:
    demand, found = placement.demand, []
    for partition in placement.chosen:
        for noun, total, multiple in [
            ("CPU", demand.cpus, partition.warn_cpus_not_multiple_of),
            ("GPU", demand.gpus, partition.warn_gpus_not_multiple_of),
        ]:
            if multiple and (total == 0 or total % multiple):
                found.append(
                    f"'{action.name}' asks for {counted(total, noun)}, and partition "
                    f"'{partition.name}' is meant for multiples of {multiple}."
                )
        offered = offered_memory(partition, demand)
        if offered and demand.memory_mb and demand.memory_mb < offered:
            found.append(
                f"'{action.name}' has {action.resources.memory_key} = {demand.memory_mb}, and "
                f"partition '{partition.name}' would give it {offered}."
            )
    return found


def _place(cluster: Cluster, action: Action, demand: Demand) -> Placement:
    partitions, named = cluster.partition, _named(cluster, action)
    reasons = [_reason(partition, action, demand, named) for partition in partitions]
    models = [model.lower() for model in action.needs.gpu_models] if demand.gpus else []

    def preference(number: int) -> tuple[int, int]:
        partition = partitions[number]
        model = models.index((partition.gpu_model or "").lower()) if models else 0
        return model, named.index(partition.name) if named else 0

    chosen: list[Partition] = []
    for number in sorted((n for n, reason in enumerate(reasons) if not reason), key=preference):
        partition = partitions[number]
        if not chosen:
            chosen.append(partition)
        elif not named or any(other.name == partition.name for other in chosen):
            reasons[number] = f"it fits, but {label(chosen[0])} comes first"
        elif _terms(partition) != _terms(chosen[0]):
            reasons[number] = (
                f"it fits, but one job cannot have both its account, QOS, constraint and GPU "
                f"option and those of {label(chosen[0])}"
            )
        else:
            chosen.append(partition)
    return Placement(demand, tuple(chosen), tuple(reasons))


def _named(cluster: Cluster, action: Action) -> list[str]:
    written = action.options_on(cluster.name).partition
    names = [written] if isinstance(written, str) else list(written or ())
    known = [partition.name for partition in cluster.partition]
    for name in names:
        if name not in known:
            raise PlanError(
                f"workflow.toml: submit_options.{cluster.name}.partition of '{action.name}': "
                f"the cluster has no partition '{name}'.{did_you_mean(name, known)}"
            )
    return names


def _reason(partition: Partition, action: Action, demand: Demand, named: list[str]) -> str | None:
    if named and partition.name not in named:
        return "the action names other partitions" if named[1:] else f"the action names {named[0]}"
    manual = partition.prevent_auto_select and not named
    return objection(partition, demand, action.needs) or (
        "it fits, but is used only when an action names it" if manual else None
    )


def _terms(partition: Partition) -> tuple[str | None, ...]:
    return (
        partition.account_suffix,
        partition.qos,
        partition.constraint,
        partition.slurm_gpus_per_task,
    )


def _filling(partition: Partition, demand: Demand) -> int:
    """The fewest processes, no fewer than the job's, that meet the partition's multiples."""
    step = 1
    for multiple, each in [
        (partition.require_cpus_multiple_of, demand.threads or 1),
        (partition.require_gpus_multiple_of, demand.gpus_per_process),
    ]:
        if multiple and each:
            step = lcm(step, lcm(multiple, each) // each)
    return -(-demand.processes // step) * step
