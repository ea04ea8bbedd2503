"""The Python API: a thin front on the code that the command line uses."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from numbers import Real
from typing import ParamSpec, TypeVar

from msgspec.structs import replace

from rowpy.arguments import (
    Conditions,
    Names,
    Path,
    require,
    require_amount,
    require_count,
    scope_of,
)
from rowpy.config.durations import DAY
from rowpy.operations import cancel as cancelling
from rowpy.operations import clean as cleaning
from rowpy.planning import plan as planning
from rowpy.reports import plans
from rowpy.reports.directories import Directory, list_directories
from rowpy.reports.jobs import LiveJob, describe_job, find_jobs
from rowpy.reports.status import ActionStatus, by_name, status_report
from rowpy.reports.usage import ActionUsage, usage_report
from rowpy.run.attempts import RunSummary
from rowpy.run.running import Run
from rowpy.submit import carry_out as submitting
from rowpy.submit import dry_run as rehearsal
from rowpy.submit.propose import propose
from rowpy.submit.receipt import Receipt
from rowpy.support.errors import Error, StalePlanError
from rowpy.support.feedback import Feedback
from rowpy.support.text import SYSTEM_ERRORS, system_message
from rowpy.tracking.context import MOST_IO_THREADS, Context, Settings

P = ParamSpec("P")
T = TypeVar("T")


def _own_errors(method: Callable[P, T]) -> Callable[P, T]:
    """So that a caller has one kind of error to catch."""

    @wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(*args, **kwargs)
        except SYSTEM_ERRORS as error:
            raise Error(system_message(error)) from error

    return guarded


class Plan:
    """The jobs that `Project.submit` would send. Making one changes nothing."""

    def __init__(self, context: Context, plan: planning.Plan) -> None:
        self._context, self._plan = context, plan
        self._renderer = rehearsal.check_scripts(context, plan)

    @cached_property
    def jobs(self) -> list[plans.PlannedJob]:
        """For reading: a change to this list does not change what is submitted."""
        jobs = map(plans.planned_job, self._plan.jobs)
        return [replace(job, directories=list(job.directories)) for job in jobs]

    @property
    def maximum_cost(self) -> float | None:
        """In `price_unit`; None if any job's price is unknown."""
        return self._plan.maximum_cost

    @property
    def price_unit(self) -> str | None:
        return self._plan.cluster.price_unit

    @property
    def warnings(self) -> list[str]:
        return list(self._plan.warnings)

    @property
    def left_out(self) -> list[str]:
        """For each submit_whole group that is not whole, and so is not in `jobs`, what it lacks."""
        return list(self._plan.left_out)

    @_own_errors
    def scripts(self) -> list[str]:
        """The scripts, as a dry run prints them."""
        return list(rehearsal.scripts_of(self._context, self._plan, self._renderer))

    def __repr__(self) -> str:
        return f"<Plan: {plans.ceiling_line(self._plan) if self._plan.jobs else 'no jobs'}>"


class Project:
    """A workflow and its workspace: see `Project.open`. Every call reads them afresh.

    In each method, `directories` (names, paths or Directory records), `action` (a pattern with *
    and ?) and `where` (conditions such as "/temperature > 1.5") narrow what it is about.
    """

    def __init__(self, path: Path = ".", settings: Settings | None = None) -> None:
        require(isinstance(path, str | os.PathLike), "path", "a path", path)
        start = os.path.expanduser(path)
        require(os.path.exists(start), "path", "a folder that exists", path)
        self._settings = settings or Settings()
        self.root: str = Context(start, self._settings, Feedback()).workflow.root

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
        require_count("io_threads", io_threads, 1, MOST_IO_THREADS)
        return cls(path, Settings(cluster, cached, io_threads))

    def __repr__(self) -> str:
        return f"<Project {self.root}>"

    @property
    @_own_errors
    def cluster(self) -> str:
        """The name of the cluster in use."""
        return self._context().cluster.name

    @_own_errors
    def status(
        self, directories: Names = None, *, action: str | None = None, where: Conditions = None
    ) -> dict[str, ActionStatus]:
        """Counts by name, summed over the actions that share one."""
        return by_name(status_report(self._context(action), scope_of(directories, where), action))

    @_own_errors
    def directories(
        self,
        directories: Names = None,
        *,
        action: str | None = None,
        status: str | Iterable[str] | None = None,
        where: Conditions = None,
    ) -> list[Directory]:
        """With their values. `action` is a name here, and `status` may also be "failed"."""
        filters = [status] if isinstance(status, str) else list(status or ())
        context, scope = self._context(action), scope_of(directories, where)
        listing = list_directories(context, scope, action, filters, [""])
        return listing.records(listing.values(""))

    @_own_errors
    def jobs(
        self, directories: Names = None, *, action: str | None = None, where: Conditions = None
    ) -> list[LiveJob]:
        """The live jobs on this cluster."""
        context = self._context(action)
        found, _ = find_jobs(context, scope_of(directories, where), action)
        return [describe_job(context, job) for job in found]

    @_own_errors
    def report(self, *, action: str | None = None) -> list[ActionUsage]:
        """What ended jobs used, against what they asked for."""
        context = self._context(action)
        return usage_report(context, context.actions(action))

    @_own_errors
    def plan(
        self,
        directories: Names = None,
        *,
        action: str | None = None,
        where: Conditions = None,
        n: int | None = None,
        chain: bool = False,
        keep_going: bool = False,
        skip_failed: bool = False,
        arrays: bool = True,
        budget: float | None = None,
    ) -> Plan:
        """Check and describe what `rowpy submit` would send, given the same options."""
        require_count("n", n, 0)
        require_amount("budget", budget)
        context, scope = self._context(action), scope_of(directories, where)
        options = planning.PlanOptions(chain=chain, keep_going=keep_going, arrays=arrays)
        plan = propose(context, scope, context.actions(action), options, n, skip_failed)
        if budget is not None:
            planning.require_within(budget, plan.jobs, plan.cluster)
        return Plan(context, plan)

    @_own_errors
    def submit(self, plan: Plan) -> Receipt:
        """Submit the plan. If any of it has gone stale, raise StalePlanError and submit none."""
        require(isinstance(plan, Plan), "plan", "what Project.plan() returns", plan)
        if plan._plan.workflow.root != self.root:
            raise StalePlanError(f"The plan was made for the project {plan._plan.workflow.root}.")
        context, receipt = self._context(), Receipt()
        renderer = submitting.prepare(context, plan._plan)
        for reason in plan.left_out:
            context.feedback.warn(f"Left out: {reason}")
        submitting.carry_out(context, plan._plan, renderer, receipt, all_or_none=True)
        return receipt

    @_own_errors
    def run(
        self,
        directories: Names = None,
        *,
        action: str | None = None,
        where: Conditions = None,
        jobs: int | None = None,
        interval: float = 30,
        budget: float | None = None,
        arrays: bool = True,
    ) -> RunSummary:
        """Keep submitting until nothing more can progress. Failed jobs are in the summary."""
        require_count("jobs", jobs, 1)
        require_amount("budget", budget)
        is_pause = isinstance(interval, Real) and 0 < interval <= DAY
        require(is_pause, "interval", f"a number of seconds above 0, up to {DAY}", interval)
        context = self._context(action)
        scope, actions = scope_of(directories, where), context.actions(action)
        run = Run(context, scope, actions, budget=budget, most_jobs=jobs, arrays=arrays)
        return run.go(interval, lambda _: None)

    @_own_errors
    def cancel(
        self, directories: Names = None, *, action: str | None = None, where: Conditions = None
    ) -> list[LiveJob]:
        """Cancel every live job that has any of the directories, and return those jobs."""
        context = self._context(action)
        chosen, _ = find_jobs(context, scope_of(directories, where), action)
        return [describe_job(context, job) for job in cancelling.cancel(context, chosen)]

    @_own_errors
    def clear_failed(
        self, directories: Names = None, *, action: str | None = None, where: Conditions = None
    ) -> int:
        """Remove failed marks, and return how many."""
        return cleaning.clear_marks(self._context(action), scope_of(directories, where), action)

    def _context(self, action: str | None = None) -> Context:
        require(isinstance(action, str | None), "action", "a string", action)
        return Context(self.root, self._settings, Feedback())
