"""A plan: the jobs that one submission would make, and the most that they can cost."""

from collections.abc import Iterator
from itertools import islice
from math import ceil, fsum

from msgspec import Struct, field

from rowpy.config.clusters import Cluster
from rowpy.config.launchers import Launcher
from rowpy.config.workflow import Workflow
from rowpy.planning.jobs import Job, Planner
from rowpy.planning.prices import tidy
from rowpy.state.choice import Choice
from rowpy.state.status import State
from rowpy.support.errors import PlanError
from rowpy.support.text import counted, figure, some


class PlanOptions(Struct, frozen=True):
    """How jobs are sent and how they behave, apart from which they are."""

    chain: bool = False
    keep_going: bool = False
    arrays: bool = True
    local_logs: bool = False
    """Local jobs write to logs of their own instead of the terminal."""


class Plan(Struct, frozen=True):
    workflow: Workflow
    cluster: Cluster
    launchers: dict[str, Launcher]
    options: PlanOptions
    jobs: list[Job]
    warnings: list[str]
    state: State
    """What the plan was made from."""
    left_out: list[str] = field(default_factory=list)
    """For each submit_whole group that is not whole, what it lacks."""

    @property
    def maximum_cost(self) -> float | None:
        return total_cost(self.jobs)


def make_plan(
    state: State,
    cluster: Cluster,
    launchers: dict[str, Launcher],
    options: PlanOptions,
    choices: Iterator[Choice],
    limit: int | None = None,
) -> Plan:
    planner = Planner(cluster, launchers, options.chain)
    jobs = [planner.job(state, action, rows) for action, rows in islice(choices, limit)]
    warnings = [*planner.warnings, *_reruns(state, jobs)]
    return Plan(state.workflow, cluster, launchers, options, jobs, warnings, state)


def known_cost(jobs: list[Job]) -> float:
    return tidy(fsum(job.kind.maximum_cost or 0 for job in jobs))


def total_cost(jobs: list[Job]) -> float | None:
    """None if any job's cost is unknown."""
    return None if any(job.kind.maximum_cost is None for job in jobs) else known_cost(jobs)


def is_within(budget: float, jobs: list[Job]) -> bool:
    cost = total_cost(jobs)
    return cost is not None and cost <= budget


def require_known_cost(jobs: list[Job], cluster: Cluster) -> None:
    if total_cost(jobs) is None:
        unpriced = dict.fromkeys(j.kind.action.name for j in jobs if j.kind.maximum_cost is None)
        raise PlanError(
            f"The cost of {some(list(unpriced))} on '{cluster.name}' is unknown, so a budget "
            "cannot be kept. Give the partition a price and leave its options to rowpy, "
            "or leave out the budget."
        )


def require_within(budget: float, jobs: list[Job], cluster: Cluster) -> None:
    require_known_cost(jobs, cluster)
    if not is_within(budget, jobs):
        cost = known_cost(jobs)
        raise PlanError(
            f"The plan can cost {priced_at_most(cost, cluster)}, which is over the budget of "
            f"{budget:,.12g}. Submit fewer jobs with -n, or raise the budget."
        )


def priced(amount: float, cluster: Cluster) -> str:
    return f"{figure(amount)} {cluster.price_unit or ''}".rstrip()


def priced_at_most(amount: float, cluster: Cluster) -> str:
    """Rounded up to the digits shown, so that what is shown is still a ceiling."""
    scale = 1 if amount >= 10_000 else 100 if amount >= 0.1 else 10_000
    return priced(ceil(tidy(amount * scale)) / scale, cluster)


def _reruns(state: State, jobs: list[Job]) -> Iterator[str]:
    retried: dict[str, list[str]] = {}
    for job in jobs:
        if job.attempts:
            retried.setdefault(job.kind.action.name, []).extend(job.attempts)
    for name, directories in retried.items():
        index, marks = state.index, state.marks(name)
        failed = index.rows_of([d for d in directories if marks[d].failed])
        if rows := failed & index.having(state.workflow.named(name)[0].product_paths):
            yield (
                f"'{name}' runs again on {counted(rows.bit_count(), 'directory')} whose products "
                f"exist, because the last run failed: {some(state.names_of(rows))}. "
                "To keep those products instead, use `rowpy clean --failed`."
            )
