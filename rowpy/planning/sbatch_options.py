"""The sbatch options that say what a job gets."""

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster
from rowpy.planning.directives import directive, options_in
from rowpy.planning.fit import memory_of, nodes_needed
from rowpy.planning.placement import Placement
from rowpy.support.errors import PlanError

CHECKPOINT_NOTICE = "USR1"
"""Slurm sends this to the job's shell, which sends the user's signal on to the command."""


def sbatch_options(cluster: Cluster, action: Action, placement: Placement) -> list[str]:
    """In order, so that the cluster's options and then the user's override rowpy's."""
    demand, first = placement.demand, placement.chosen[0]
    own, given = action.options_on(cluster.name), users_options(cluster, action)
    lines = [directive("partition", placement.name)] if cluster.partition_option else []
    lines.append(directive("ntasks", demand.processes))
    if demand.threads:
        lines.append(directive("cpus-per-task", demand.threads))
    if demand.gpus and cluster.gpu_option:
        option = first.slurm_gpus_per_task or cluster.slurm_gpus_per_task
        lines.append(f"{option}{demand.gpus_per_process}")
    lines += _node_options(cluster, action, placement)
    if memory := requested_memory(cluster, placement):
        lines.append(directive("mem-per-gpu" if demand.gpus else "mem-per-cpu", f"{memory}M"))
    lines.append(directive("time", demand.minutes))
    lines += [directive("qos", first.qos)] if first.qos else []
    lines += _wishes(action)
    lines += filter(str.strip, cluster.submit_options)
    if own.account:
        lines.append(directive("account", own.account + (first.account_suffix or "")))
    lines += filter(str.strip, own.custom)
    return lines + _combined(cluster, action, placement, given)


def users_options(cluster: Cluster, action: Action) -> dict[str, str]:
    """What the cluster's submit_options and the action's custom lines set."""
    try:
        return options_in([*cluster.submit_options, *action.options_on(cluster.name).custom])
    except ValueError as error:
        raise PlanError(
            f"An sbatch option of '{action.name}' or of cluster '{cluster.name}', {error}."
        ) from None


def requested_memory(cluster: Cluster, placement: Placement) -> int | None:
    figures = [memory_of(partition, placement.demand) for partition in placement.chosen]
    return min(filter(None, figures), default=None) if cluster.memory_option else None


def node_range(cluster: Cluster, action: Action, placement: Placement) -> tuple[int, int] | None:
    """The fewest and most nodes to ask for; None leaves it to Slurm."""
    processes, wish = placement.demand.processes, (action.needs.placement or "").lower()
    counts = [nodes_needed(partition, placement.demand) for partition in placement.chosen]
    known = [count for count in counts if count]
    most = min(processes, *(p.maximum_nodes or processes for p in placement.chosen))
    if len(known) == len(counts):
        return min(known), max(*known, most if wish == "spread" else 1)
    if wish or cluster.always_nodes:
        return max(p.minimum_nodes or 1 for p in placement.chosen), most
    return None


def _node_options(cluster: Cluster, action: Action, placement: Placement) -> list[str]:
    nodes = node_range(cluster, action, placement)
    if nodes is None:
        return []
    if nodes[0] >= nodes[1]:
        return [directive("nodes", nodes[0])]
    spread = (action.needs.placement or "").lower() == "spread"
    return [
        directive("nodes", "{}-{}".format(*nodes)),
        "--spread-job" if spread else "--use-min-nodes",
    ]


def _wishes(action: Action) -> list[str]:
    needs, lines = action.needs, []
    if needs.nice is not None:
        lines.append(directive("nice", needs.nice))
    if needs.requeue is not None:
        lines.append("--requeue" if needs.requeue else "--no-requeue")
    if action.checkpoint:
        lines.append(directive("signal", f"B:{CHECKPOINT_NOTICE}@{action.checkpoint.seconds}"))
    return lines


def _combined(
    cluster: Cluster, action: Action, placement: Placement, given: dict[str, str]
) -> list[str]:
    """sbatch keeps only the last of a repeated option, so these come last and hold both parts."""
    lines, constraint = [], placement.chosen[0].constraint
    constraints = [part for part in (constraint, given.get("constraint")) if part]
    if constraint:
        lines.append(directive("constraint", _all_of(constraints)))
    if action.needs.prefer:
        spelling = {name.lower(): name for p in cluster.partition for name in p.features}
        wished = [spelling.get(name.lower(), name) for name in action.needs.prefer]
        # Where --prefer can be met it replaces --constraint, so it must repeat it.
        lines.append(directive("prefer", _all_of(constraints + wished)))
    if avoided := [*cluster.avoid, *action.needs.avoid]:
        hosts = dict.fromkeys(filter(None, [*avoided, given.get("exclude")]))
        lines.append(directive("exclude", ",".join(hosts)))
    return lines


def _all_of(parts: list[str]) -> str:
    parts = list(dict.fromkeys(parts))
    return "&".join(f"({part})" if "|" in part and parts[1:] else part for part in parts)
