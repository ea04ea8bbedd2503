"""The sbatch options that say what a job gets."""

import re

from msgspec import structs

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster
from rowpy.planning.directives import directive, options_in
from rowpy.planning.gpus import gpu_options
from rowpy.planning.nodes import divide_up, memory_of, nodes_needed, takes_all_memory
from rowpy.planning.placement import Placement
from rowpy.planning.totals import Totals
from rowpy.planning.user_options import users_options

CHECKPOINT_NOTICE = "USR1"
"""Slurm sends this to the job's shell, which sends the user's signal on to the command."""


def sbatch_options(cluster: Cluster, action: Action, placement: Placement) -> list[str]:
    """In order, so that the cluster's options and then the user's override rowpy's."""
    totals, first, own = placement.totals, placement.chosen[0], action.options_on(cluster.name)
    lines = [directive("partition", placement.offered)] if cluster.partition_option else []
    if placement.layout and action.group.parallel:
        # Else newer Slurm evens out the CPUs, and a directory may find its GPUs but too few CPUs.
        totals = placement.layout.filled(totals)
    lines.append(directive("ntasks", totals.processes))
    if totals.threads:
        lines.append(directive("cpus-per-task", totals.threads))
    gpus = gpu_options(cluster, first, totals, placement.layout)
    lines += gpus
    lines += _node_options(cluster, action, placement)
    lines += _memory_options(cluster, placement)
    lines.append(directive("time", totals.minutes))
    if first.qos:
        lines.append(directive("qos", first.qos))
    lines += _wishes(action)
    lines += filter(str.strip, cluster.submit_options)
    if own.account:
        lines.append(directive("account", own.account + (first.account_suffix or "")))
    lines += filter(str.strip, own.custom)
    return lines + _combined(cluster, action, placement, options_in(gpus).get("gres"))


def requested_memory(cluster: Cluster, placement: Placement) -> int | None:
    return settled_totals(placement).memory_mb if cluster.memory_option else None


def settled_totals(placement: Placement) -> Totals:
    """With the one memory figure that goes to all of the chosen partitions."""
    figures = [memory_of(partition, placement.totals) for partition in placement.chosen]
    return structs.replace(placement.totals, memory_mb=min(filter(None, figures), default=None))


def node_range(cluster: Cluster, action: Action, placement: Placement) -> tuple[int, int] | None:
    """The fewest and most nodes to ask for; None leaves it to Slurm."""
    if placement.layout:
        return placement.layout.nodes, placement.layout.nodes
    totals, chosen, wish = settled_totals(placement), placement.chosen, action.needs.placement
    counts = [count for partition in chosen if (count := nodes_needed(partition, totals))]
    allowed = min(totals.processes, *(p.maximum_nodes or totals.processes for p in chosen))
    if len(counts) < len(chosen):
        fewest, most = max(partition.minimum_nodes or 1 for partition in chosen), allowed
        is_wanted = wish == "spread" or (wish == "pack" and allowed == 1)
    else:
        fewest, most = min(counts), max(*counts, allowed if wish == "spread" else 1)
        # sbatch may refuse a list of partitions if the range passes the limit of any one.
        is_wanted = most <= allowed and bool(wish or all(p.nodes_option for p in chosen))
    return (fewest, max(fewest, most)) if is_wanted or cluster.always_nodes else None


def _node_options(cluster: Cluster, action: Action, placement: Placement) -> list[str]:
    nodes, wish = node_range(cluster, action, placement), action.needs.placement
    if nodes is None:
        return ["--use-min-nodes"] if wish == "pack" else []
    fewest, most = nodes
    count = directive("nodes", most if fewest == most else f"{fewest}-{most}")
    # It also evens out the processes on a fixed number of nodes. One-node partitions refuse it.
    if wish == "spread" and all(partition.maximum_nodes != 1 for partition in placement.chosen):
        return [count, "--spread-job"]
    return [count] if fewest == most else [count, "--use-min-nodes"]


def _memory_options(cluster: Cluster, placement: Placement) -> list[str]:
    totals, memory = placement.totals, requested_memory(cluster, placement)
    if memory is None:
        return []
    if takes_all_memory(placement.chosen[0], totals):
        return [directive("mem", 0)]  # all of each node's memory; --nodes asks for enough of them
    if totals.gpus and cluster.gpu_option:
        return [directive("mem-per-gpu", f"{memory}M")]
    per_cpu = divide_up(memory * totals.memory_units, totals.threads or 1)
    return [directive("mem-per-cpu", f"{per_cpu}M")]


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
    cluster: Cluster, action: Action, placement: Placement, gres: str | None
) -> list[str]:
    """sbatch keeps only the last of a repeated option, so these come last and hold both parts."""
    lines, first, given = [], placement.chosen[0], users_options(cluster, action)
    constraints = [part for part in (first.constraint, given.get("constraint")) if part]
    if first.constraint:
        lines.append(directive("constraint", _all_of(constraints)))
    if placement.preferred:
        # Where --prefer can be met it replaces --constraint, so it must repeat it.
        lines.append(directive("prefer", _all_of([*constraints, *placement.preferred])))
    if avoided := [*cluster.avoid, *first.avoid, *action.needs.avoid]:
        hosts = dict.fromkeys(filter(None, [*avoided, given.get("exclude")]))
        lines.append(directive("exclude", ",".join(hosts)))
    if gres and given.get("gres") and not re.search(r"\b(gpu|none)\b", given["gres"]):
        lines.append(directive("gres", f"{gres},{given['gres']}"))
    return lines


def _all_of(parts: list[str]) -> str:
    parts = list(dict.fromkeys(parts))
    return "&".join(f"({part})" if parts[1:] and _has_bare_or(part) else part for part in parts)


def _has_bare_or(expression: str) -> bool:
    return "|" in re.sub(r"\[.*?\]|\(.*?\)", "", expression)
