"""The Python API: a thin front on the code that the command line uses."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from typing import ParamSpec, TypeVar

from rowpy.execution import cancelling, cleaning, rehearsal, submitting
from rowpy.execution.context import Context, Settings
from rowpy.execution.proposing import propose
from rowpy.execution.receipt import Receipt
from rowpy.execution.running import Run
from rowpy.execution.surveying import Scope, survey
from rowpy.execution.tally import RunSummary
from rowpy.planning import plan as planning
from rowpy.reports import plans
from rowpy.reports.directories import Directory, list_directories
from rowpy.reports.jobs import LiveJob, describe_job, find_jobs
from rowpy.reports.status import ActionStatus, by_name, statuses
from rowpy.support.errors import ConfigError, Error, StalePlanError
from rowpy.support.feedback import Feedback

P = ParamSpec("P")
T = TypeVar("T")
Path = str | os.PathLike[str]
Names = Path | Iterable[Path] | None
Conditions = str | Iterable[str]


def _own_errors(method: Callable[P, T]) -> Callable[P, T]:
    """So that a caller has one kind of error to catch."""

    @wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(*args, **kwargs)
        except OSError as error:
            raise Error(str(error)) from error

    return guarded


class Plan:
    """The jobs that `Project.submit` would send. Making one changes nothing."""

    def __init__(self, context: Context, plan: planning.Plan) -> None:
        self._context, self._plan = context, plan

    @cached_property
    def jobs(self) -> list[plans.PlannedJob]:
        return [plans.planned_job(job) for job in self._plan.jobs]

    @property
    def maximum_cost(self) -> float | None:
        """In the cluster's price unit; None if any job's price is unknown."""
        return self._plan.maximum_cost

    @property
    def warnings(self) -> list[str]:
        return list(self._plan.warnings)

    @_own_errors
    def scripts(self) -> list[str]:
        """The scripts, as a dry run prints them."""
        return list(
            rehearsal.scripts_of(
                self._context, self._plan, rehearsal.vet(self._context, self._plan)
            )
        )

    def __repr__(self) -> str:
        return f"<Plan: {plans.ceiling_line(self._plan) if self._plan.jobs else 'no jobs'}>"


class Project:
    """A workflow and its workspace. Every call reads them afresh, so nothing here goes stale.

    In each method, `directories` (names or paths), `action` (a pattern with * and ?) and `where`
    (conditions such as "/temperature > 1.5") narrow what it is about.
    """

    def __init__(self, root: str, settings: Settings) -> None:
        self.root, self._settings = root, settings

    @classmethod
    @_own_errors
    def open(
        cls,
        path: Path = ".",
        *,
        cluster: str | None = None,
        cached: bool | None = None,
        io_threads: int | None = None,
    ) -> "Project":
        """Open the project at or above `path`. Options default to ROW_CLUSTER and the like."""
        _require_at_least(1, io_threads=io_threads)
        settings = Settings(cluster, cached, io_threads)
        return cls(Context(os.fspath(path), settings, Feedback()).workflow.root, settings)

    def __repr__(self) -> str:
        return f"<Project {self.root}>"

    @property
    def cluster(self) -> str:
        return self._context().cluster.name

    @_own_errors
    def status(
        self, directories: Names = None, *, action: str | None = None, where: Conditions = ()
    ) -> dict[str, ActionStatus]:
        """Counts by name, summed over the actions that share one."""
        context = self._context()
        return by_name(
            statuses(survey(context, _scope(directories, where)), context.actions(action))
        )

    @_own_errors
    def directories(
        self,
        directories: Names = None,
        *,
        action: str | None = None,
        status: str | Iterable[str] = (),
        where: Conditions = (),
    ) -> list[Directory]:
        """With their values. `action` is a name here, and `status` may also be "failed"."""
        filters = [status] if isinstance(status, str) else list(status or ())
        listing = list_directories(
            self._context(), _scope(directories, where), action, filters, [""]
        )
        return listing.records(listing.values(""))

    @_own_errors
    def jobs(
        self, directories: Names = None, *, action: str | None = None, where: Conditions = ()
    ) -> list[LiveJob]:
        context = self._context()
        return [
            describe_job(context, j)
            for j in find_jobs(context, _scope(directories, where), action)[0]
        ]

    @_own_errors
    def plan(
        self,
        directories: Names = None,
        *,
        action: str | None = None,
        where: Conditions = (),
        n: int | None = None,
        chain: bool = False,
        keep_going: bool = False,
        skip_failed: bool = False,
        arrays: bool = True,
        budget: float | None = None,
    ) -> Plan:
        """The options are those of `rowpy submit`."""
        _require_at_least(0, n=n, budget=budget)
        context, manner = self._context(), planning.Manner(chain, keep_going, arrays)
        plan = propose(
            context, _scope(directories, where), context.actions(action), manner, n, skip_failed
        )
        if budget is not None:
            planning.require_within(budget, plan.jobs, plan.cluster)
        return Plan(context, plan)

    @_own_errors
    def submit(self, plan: Plan) -> Receipt:
        """Submit all of the plan, or raise StalePlanError and submit none of it."""
        context = self._context()
        if plan._plan.workflow.root != self.root:
            raise StalePlanError("The plan was made for another project.")
        renderer = submitting.prepare(context, plan._plan)
        return submitting.carry_out(context, plan._plan, renderer, all_or_none=True)

    @_own_errors
    def run(
        self,
        directories: Names = None,
        *,
        action: str | None = None,
        where: Conditions = (),
        jobs: int | None = None,
        interval: float = 30,
        budget: float | None = None,
        arrays: bool = True,
    ) -> RunSummary:
        """Keep submitting until nothing more can progress. Failed jobs are in the summary."""
        _require_at_least(1, jobs=jobs)
        _require_at_least(0, budget=budget, interval=interval)
        context = self._context()
        scope, actions = _scope(directories, where), context.actions(action)
        run = Run(context, scope, actions, budget=budget, most_jobs=jobs, arrays=arrays)
        return run.go(interval, lambda _: None)

    @_own_errors
    def cancel(
        self, directories: Names = None, *, action: str | None = None, where: Conditions = ()
    ) -> list[LiveJob]:
        """Cancel every live job that has any of the directories, and return those jobs."""
        context = self._context()
        chosen, _ = find_jobs(context, _scope(directories, where), action)
        return [describe_job(context, job) for job in cancelling.cancel(context, chosen)]

    @_own_errors
    def clear_failed(
        self, directories: Names = None, *, action: str | None = None, where: Conditions = ()
    ) -> int:
        """Remove failed marks, and return how many."""
        return cleaning.clear_marks(self._context(), _scope(directories, where), action)

    def _context(self) -> Context:
        return Context(self.root, self._settings, Feedback())


def _scope(directories: Names, where: Conditions) -> Scope:
    names = [directories] if isinstance(directories, str | os.PathLike) else directories
    paths = None if names is None else [os.fspath(name) for name in names]
    return Scope.of(paths, [where] if isinstance(where, str) else where)


def _require_at_least(least: int, **figures: float | None) -> None:
    for name, value in figures.items():
        if value is not None and not value >= least:
            raise ConfigError(f"{name} must be at least {least}, not {value}.")
