"""The workflow.toml lines that would fit an action's jobs better."""

from collections.abc import Callable
from math import ceil
from statistics import median

from msgspec import Struct

from rowpy.config.actions import Action
from rowpy.config.durations import MINUTE, format_duration
from rowpy.ledger.entries import Result
from rowpy.planning.demand import demand_of
from rowpy.reports.measurements import Measured
from rowpy.support.text import counted

MARGIN = 1.3
WORTH_LOWERING = 0.7
LEAST_SECONDS, LEAST_MB = 10, 100
TIMED_SECONDS = 3
"""Times are whole seconds, which tells little about the CPU use of anything shorter."""
MANY_SHORT_JOBS = 10


class Advice(Struct, frozen=True):
    lines: list[str]
    notes: list[str]
    """What a user should know that no line of workflow.toml says."""


def advise(action: Action, jobs: list[Measured], on_slurm: bool) -> Advice:
    """`jobs` are in the order of their submission."""
    adviser = _Adviser(action, jobs)
    threads = adviser.threads()
    threads_line = f"threads_per_process = {threads}" if threads else None
    lines = [adviser.walltime_line(), threads_line, adviser.memory_line(threads)]
    return Advice([f"resources.{line}" for line in lines if line], adviser.notes(on_slurm))


class _Adviser:
    """Lowers a figure only on the word of jobs that succeeded with today's CPUs and GPUs."""

    def __init__(self, action: Action, jobs: list[Measured]) -> None:
        self._action, self._resources, self._all = action, action.resources, jobs
        self._alike = [m for m in jobs if self._is_alike(m)]
        self._good = [m for m in self._alike if m.succeeded and m.seconds is not None]
        self._last_success = {
            name: m
            for m in jobs
            for name, result in zip(m.job.directories, m.job.results)
            if result in ("succeeded", "no products")
        }

    def threads(self) -> int | None:
        timed = [m for m in self._good if (m.seconds or 0) >= TIMED_SECONDS]
        shares = [
            m.cpu_seconds / m.seconds / m.job.request.cpus
            for m in timed
            if m.seconds and m.cpu_seconds is not None
        ]
        if not shares or self._resources.gpus_per_process:
            return None
        now = self._resources.threads_per_process or 1
        wanted = max(1, round(now * max(shares) * MARGIN))
        return wanted if wanted <= WORTH_LOWERING * now else None

    def walltime_line(self) -> str | None:
        if self._action.checkpoint:  # it is meant to reach its limit
            return None
        walltime = self._resources.walltime
        in_turn = walltime.per_directory is not None and not self._action.group.parallel

        def asked(m: Measured) -> float:
            return m.job.request.seconds / (len(m.job.directories) if in_turn else 1)

        used = [((m.seconds or 0) + 1) / (m.worked_on if in_turn else 1) for m in self._good]
        need = self._need(max(used, default=None), "time limit", asked, walltime.seconds)
        if need is None:
            return None
        wanted = _round_up_seconds(need if in_turn else max(need, MINUTE))
        # Slurm counts in minutes, so what matters is what a whole job would ask for.
        size = max(len(m.job.directories) for m in self._alike)
        now, then = (demand_of(self._action, size, s).minutes for s in (walltime.seconds, wanted))
        if WORTH_LOWERING * now < then <= now:
            return None
        key = "per_submission" if walltime.per_directory is None else "per_directory"
        return f'walltime.{key} = "{format_duration(wanted)}"'

    def memory_line(self, threads: int | None) -> str | None:
        """With fewer `threads`, each CPU needs a larger share of the same memory."""
        key, units = self._resources.memory_key, demand_of(self._action, 1).memory_units
        written: int | None = getattr(self._resources, key)
        asked = written or (self._alike[-1].job.request.memory_mb if self._alike else None)
        if not asked:
            return None
        peak = None
        if any(m.well_sampled for m in self._good):
            peak = max(m.peak_mb(units) or 0 for m in self._good)
        need = self._need(peak, "out of memory", lambda m: m.job.request.memory_mb or 0, asked)
        share = units / (threads or units)
        wanted = _round_up_mb(need * share) if need else ceil(asked * share)
        # Less than the site gives anyway would save nothing.
        enough = WORTH_LOWERING * written if written else 0
        return None if enough < wanted <= asked else f"{key} = {wanted}"

    def notes(self, on_slurm: bool) -> list[str]:
        if not self._good:
            since = " with the present CPUs and GPUs" if any(m.succeeded for m in self._all) else ""
            return [f"No job has succeeded{since}, so what the action needs is not known."]
        notes = []
        if not any(m.well_sampled for m in self._all) and any(m.peak_mb(1) for m in self._all):
            notes.append(
                "Accounting samples memory too seldom for these jobs: the peak may be low."
            )
        if median(m.seconds or 0 for m in self._good) < MINUTE and on_slurm:
            if len(self._good) >= MANY_SHORT_JOBS and self._action.group.maximum_size:
                jobs = counted(len(self._good), "job")
                notes.append(f"{jobs}, mostly under a minute. Raise group.maximum_size for fewer.")
            elif all(m.job.request.seconds <= MINUTE for m in self._good):
                notes.append("One minute is the least that a Slurm job can ask for.")
        return notes

    def _need(
        self, used: float | None, cause: Result, asked: Callable[[Measured], float], now: int
    ) -> float | None:
        """What a job needs of one resource, from the most that a good one used. None: no change."""
        needs, is_open = [0 if used is None else used * MARGIN], used is None
        for starved in (m for m in self._alike if cause in m.job.results):
            rescuers = self._rescuers(starved, cause)
            if rescuers is None:
                # How much more it takes is unknown, so a figure that was raised since then stands.
                needs.append(2 * asked(starved) if asked(starved) >= now else 0)
                is_open = True
            else:
                worked = max(map(asked, rescuers))
                needs.append(worked if used is None else min(worked, asked(starved) + 1))
        return None if is_open and max(needs) <= now else max(needs)

    def _rescuers(self, starved: Measured, cause: Result) -> list[Measured] | None:
        """The later jobs that did what this one could not; None if some of it is still undone."""
        job = starved.job
        hit = [name for name, result in zip(job.directories, job.results) if result == cause]
        later = [self._last_success[name] for name in hit if name in self._last_success]
        later = [m for m in later if m.job.sequence > job.sequence]
        return later if len(later) == len(hit) else None

    def _is_alike(self, measured: Measured) -> bool:
        demand, request = (
            demand_of(self._action, len(measured.job.directories)),
            measured.job.request,
        )
        return (demand.cpus, demand.gpus) == (request.cpus, request.gpus)


def _round_up_seconds(seconds: float) -> int:
    step = LEAST_SECONDS if seconds <= MINUTE else MINUTE if seconds <= 3600 else 15 * MINUTE
    return step * ceil(seconds / step)


def _round_up_mb(megabytes: float) -> int:
    step = 10 if megabytes <= 1000 else 100
    return max(LEAST_MB, step * ceil(megabytes / step))
