"""Turns each group into a job."""

from msgspec import Struct

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster
from rowpy.config.durations import format_duration
from rowpy.config.launchers import Launcher
from rowpy.ledger.entries import Request
from rowpy.planning import prices, retries
from rowpy.planning.launch import Launch, plan_launch
from rowpy.planning.placeholders import shell_values
from rowpy.planning.placement import Placement, place, placement_warnings, why_no_partition
from rowpy.planning.sbatch_options import requested_memory, sbatch_options
from rowpy.planning.totals import Totals, totals_of
from rowpy.planning.user_options import refuse_own_array
from rowpy.planning.warnings import option_warnings, time_warnings
from rowpy.state.status import State
from rowpy.support.errors import PlanError


class JobKind(Struct, frozen=True, eq=False):
    """All that like jobs have in common. Jobs with the same Shape can share an array."""

    action: Action
    totals: Totals
    placement: Placement
    launch: Launch
    options: list[str]
    request: Request
    maximum_cost: float | None


class Job(Struct, frozen=True):
    kind: JobKind
    directories: list[str]
    values: list[list[str]]
    """For each of the command's pointers, each directory's value as the shell gets it."""
    attempts: dict[str, int]
    """For the directories that have been tried before."""


class Planner:
    def __init__(self, cluster: Cluster, launchers: dict[str, Launcher], chained: bool) -> None:
        self.cluster, self.launchers, self.chained = cluster, launchers, chained
        self.warnings: dict[str, None] = {}
        self._by_group: dict[tuple[int, int, int, int], JobKind] = {}
        self._by_request: dict[tuple[int, Totals, Request], JobKind] = {}

    def job(self, state: State, action: Action, rows: list[int]) -> Job:
        names = [state.index.names[row] for row in rows]
        known = state.marks(action.name)
        marks = {name: known[name] for name in names if name in known} if known else {}
        kind = self.kind(action, len(rows), *retries.wanted_figures(action, marks.values()))
        attempts = {n: a for n, mark in marks.items() if (a := retries.next_attempt(mark)) > 1}
        return Job(kind, names, shell_values(state, action, rows), attempts)

    def kind(self, action: Action, size: int, walltime: int = 0, memory: int = 0) -> JobKind:
        """`walltime` and `memory` are what retries ask for, as far as partitions allow."""
        key = (id(action), size, walltime, memory)
        if key not in self._by_group:
            kind = self._new_kind(action, size, *self.allowed(action, size, walltime, memory))
            like = (id(action), kind.totals, kind.request)
            self._by_group[key] = self._by_request.setdefault(like, kind)
        return self._by_group[key]

    def allowed(
        self, action: Action, size: int, walltime: int, memory: int
    ) -> tuple[int | None, int | None]:
        """The raised walltime and memory; None for one that stays the action's own."""

        def fits(seconds: int | None, megabytes: int | None) -> bool:
            return self.cluster.scheduler == "bash" or bool(
                self.placement(action, totals_of(action, size, seconds, megabytes)).chosen
            )

        own_memory = totals_of(action, size).memory_mb or 0
        megabytes = retries.largest_that_fits(own_memory, memory, lambda m: fits(None, m))
        own_seconds = action.resources.walltime.seconds
        seconds = retries.largest_that_fits(own_seconds, walltime, lambda s: fits(s, megabytes))
        return seconds, megabytes

    def placement(self, action: Action, totals: Totals) -> Placement:
        if self.cluster.scheduler == "bash":
            return Placement(totals, (), ())
        return place(self.cluster, action, totals)

    def _new_kind(
        self, action: Action, size: int, walltime: int | None, memory: int | None
    ) -> JobKind:
        cluster, totals = self.cluster, totals_of(action, size, walltime, memory)
        placement, options, price = self.placement(action, totals), [], None
        launch = plan_launch(
            cluster, self.launchers, action, totals, placement.layout, self.chained
        )
        if cluster.scheduler == "slurm":
            refuse_own_array(cluster, action)
            if problem := _problem(cluster, action, placement):
                # A length of time that was meant as Slurm reads it may be the whole cause.
                raise PlanError("\n".join([problem, *time_warnings(action)]))
            options = sbatch_options(cluster, action, placement)
            price = prices.price_per_hour(cluster, action, placement)
            self.warnings.update(dict.fromkeys(self._warnings(action, placement)))
        self.warnings.update(dict.fromkeys(option_warnings(cluster, action)))
        self.warnings.update(dict.fromkeys(time_warnings(action, placement.chosen)))
        held = prices.units_held(cluster, action, placement)
        request = Request(
            cpus=placement.totals.cpus,
            gpus=placement.totals.gpus,
            seconds=totals.seconds,
            walltime_figure=walltime or int(action.resources.walltime.seconds),
            memory_mb=requested_memory(cluster, placement) if options else totals.memory_mb,
            raised_memory=memory is not None,
            raised_walltime=walltime is not None,
            partition=placement.name,
            price_per_hour=price,
            held=held if held > placement.totals.units else None,
        )
        cost = prices.charge(cluster, price, totals.minutes * 60)
        return JobKind(action, totals, placement, launch, options, request, cost)

    def _warnings(self, action: Action, placement: Placement) -> list[str]:
        found, resources = placement_warnings(action, placement), action.resources
        if resources.gpus_per_process and resources.memory_per_cpu_mb:
            found.append(
                f"'{action.name}' uses GPUs, so its memory_per_cpu_mb has no effect. "
                "Set memory_per_gpu_mb instead."
            )
        overriding = prices.overriding_options(self.cluster, action)
        if overriding and self.cluster.price_unit:
            found.append(
                f"The cost of '{action.name}' is unknown, because --{overriding[0]} is set by hand."
            )
        return found


def _problem(cluster: Cluster, action: Action, placement: Placement) -> str | None:
    """Why Slurm could not run the job."""
    if not placement.chosen:
        return why_no_partition(cluster, action, placement)
    seconds = placement.totals.minutes * 60
    if action.checkpoint and action.checkpoint.seconds >= seconds:
        return (
            f"workflow.toml: checkpoint.before of '{action.name}' is "
            f"{format_duration(action.checkpoint.seconds)}, and a job has only "
            f"{format_duration(seconds)}. Make it shorter than the walltime."
        )
    return None
