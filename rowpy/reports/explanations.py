"""Why an action goes where it does, and why a directory has its status."""

from msgspec import Struct

from rowpy.config.actions import Action, Needs
from rowpy.config.durations import format_duration
from rowpy.execution.context import Context
from rowpy.execution.surveying import Scope, directory_name, survey
from rowpy.planning import retries
from rowpy.planning.demand import Demand, demand_of
from rowpy.planning.jobs import Planner
from rowpy.planning.reasons import PartitionVerdict, verdicts
from rowpy.reports.directories import describe_result
from rowpy.selection.choice import PartialGroup, groups_within
from rowpy.selection.gaps import find_gaps
from rowpy.selection.inclusion import meeting
from rowpy.selection.status import STATUSES, Survey
from rowpy.support.errors import WorkspaceError
from rowpy.support.text import counted, did_you_mean, some


class DirectoryVerdict(Struct, frozen=True):
    name: str
    status: str
    """One of the four statuses, or "excluded"."""
    reasons: list[str]


class Explanation(Struct, frozen=True):
    action: str
    group_size: int
    needs: str
    partition: str | None
    partitions: list[PartitionVerdict]
    left_out: list[str]
    """For each submit_whole group that submit would leave out, what it lacks."""
    directory: DirectoryVerdict | None


def explain(context: Context, name: str, directory: str | None) -> list[Explanation]:
    """One for each action of that name; with a directory, for those that include it if any does."""
    actions, found, row = context.workflow.named(name), survey(context, Scope()), None
    if directory is not None:
        row = found.index.row_of(directory_name(context, directory))
        if row is None:
            hint = did_you_mean(directory, found.index.names) if found.index.count < 5000 else ""
            raise WorkspaceError(f"'{directory}' is not a directory of the workspace.{hint}")
        actions = [a for a in actions if found.standing(a, 1 << row).included] or actions
    return [_explain(context, found, action, row) for action in actions]


def _explain(context: Context, found: Survey, action: Action, row: int | None) -> Explanation:
    group = _typical_group(found, action, row)
    size, known = max(1, len(group)), found.marks(action.name)
    marks = [known[name] for name in (found.index.names[r] for r in group) if name in known]
    planner = Planner(context.cluster, {}, chained=False)
    raised = planner.allowed(action, size, *retries.wanted_figures(action, marks))
    placement = planner.placement(action, demand_of(action, size, *raised))
    partial = groups_within(found, action, found.standing(action).eligible)[1]
    return Explanation(
        action.name,
        size,
        _needs_line(action, placement.demand),
        placement.name,
        verdicts(context.cluster, placement.demand, placement.reasons),
        [group.reason for group in partial],
        None if row is None else _directory_verdict(found, action, row, partial),
    )


def _typical_group(found: Survey, action: Action, row: int | None) -> list[int]:
    """The directory's group, or else the one that would be submitted first."""
    standing = found.standing(action)
    for rows in (standing.eligible, standing.eligible | standing.waiting, standing.included):
        if row is None or rows >> row & 1:
            for group in groups_within(found, action, rows)[0]:
                if row is None or row in group:
                    return group
    return []


def _needs_line(action: Action, demand: Demand) -> str:
    needs = action.needs
    parts = [counted(demand.processes, "process"), counted(demand.cpus, "CPU")]
    if (kind := _kind_of_gpu(needs)) or demand.gpus:
        parts.append(counted(demand.gpus, "GPU") + kind)
    if demand.memory_mb:
        parts.append(f"{demand.memory_mb:,} MB per {demand.unit}")
    parts.append(format_duration(demand.seconds))
    if needs.minimum_node_memory_mb:
        parts.append(f"nodes of at least {needs.minimum_node_memory_mb:,} MB")
    if needs.architecture:
        parts.append(needs.architecture)
    parts += (f"feature {feature}" for feature in needs.features)
    parts += (f"preferably {feature}" for feature in needs.prefer)
    parts += (f"not on {host}" for host in needs.avoid)
    if needs.placement:
        parts.append(f"placement {needs.placement}")
    return ", ".join(parts)


def _kind_of_gpu(needs: Needs) -> str:
    wishes = [" or ".join(names) for names in (needs.gpu_backends, needs.gpu_models) if names]
    if needs.minimum_gpu_memory_mb:
        wishes.append(f"at least {needs.minimum_gpu_memory_mb:,} MB")
    return f" ({', '.join(wishes)})" if wishes else ""


def _directory_verdict(
    found: Survey, action: Action, row: int, partial: list[PartialGroup]
) -> DirectoryVerdict:
    name, standing = found.index.names[row], found.standing(action, 1 << row)
    if not standing.included:
        return DirectoryVerdict(name, "excluded", _exclusions(found, action, row))
    status = next(status for status in STATUSES if getattr(standing, status))
    reasons = [_progress(found, action.name, row)]
    for previous in action.previous_actions if status == "waiting" else ():
        if not found.completed(previous) >> row & 1:
            reasons.append(f"it waits for '{previous}': {_progress(found, previous, row)}")
    alone = Survey(found.workflow, found.index, found.activity, 1 << row)
    for gap in find_gaps(alone, [action], filters=True):
        if gap.is_filter:
            cause = f"'{gap.name}' does not include it"
        else:
            cause = f"none of the actions named '{gap.name}' includes it"
        unmet = [r for a in found.workflow.named(gap.name) for r in _exclusions(found, a, row)]
        reasons.append(f"it will wait for ever, because {cause}: {'; '.join(unmet)}")
    if status == "eligible":
        reasons += (f"submit leaves it out: {g.reason}" for g in partial if row in g.rows)
    return DirectoryVerdict(name, status, reasons)


def _progress(found: Survey, name: str, row: int) -> str:
    directory, products = found.index.names[row], found.workflow.named(name)[0].product_paths
    if job := found.holders(name).get(directory):
        if not job.evidence.live:
            return f"job {job.label} has just ended, and its products get retry.grace to appear"
        return f"job {job.label} has it"
    mark = found.marks(name).get(directory)
    if mark and mark.result == "unfinished":
        return "a job that this ledger does not know left it unfinished"
    if mark and mark.failed:
        return f"its last run failed in job {mark.job} ({describe_result(mark.result, mark.code)})"
    if not products:
        return "the action has no products, so it never completes"
    missing = [product for product in products if not found.index.having([product]) >> row & 1]
    if not missing:
        return f"its products exist: {some(products)}"
    ended = f", although job {mark.job} exited 0" if mark and mark.result == "no products" else ""
    return f"{some(missing)} {'is' if len(missing) == 1 else 'are'} missing{ended}"


def _exclusions(found: Survey, action: Action, row: int) -> list[str]:
    reasons = []
    for selector in action.group.include:
        unmet = next(c for c in selector.conditions if not meeting(found.index, [c], 1 << row, ""))
        value = found.index.column(unmet.pointer).text(row)
        reasons.append(f"group.include asks for {unmet}, and the value is {value[:80]}")
    return reasons
