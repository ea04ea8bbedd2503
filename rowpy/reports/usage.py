"""What ended jobs used, against what they asked for."""

from collections import Counter
from statistics import median

from msgspec import Struct

from rowpy.config.actions import Action
from rowpy.execution.context import Context
from rowpy.execution.surveying import observe
from rowpy.ledger.entries import NOT_FAILURES, JobResult
from rowpy.ledger.row_jobs import ROW_TOKEN
from rowpy.planning.demand import demand_of
from rowpy.planning.prices import charge
from rowpy.reports.advice import better_lines
from rowpy.reports.measurements import Measured, measure

HISTOGRAM_BINS = 8


class Bin(Struct, frozen=True):
    from_seconds: int
    to_seconds: int
    jobs: int


class ActionUsage(Struct, frozen=True):
    """None means that the figure is not known."""

    action: str
    jobs: int
    failures: dict[str, int]
    """Runs on a directory, by cause."""
    median_seconds: float | None
    longest_seconds: float | None
    requested_seconds: int
    walltime_fraction: float | None
    cpu_efficiency: float | None
    peak_memory_mb: float | None
    requested_memory_mb: int | None
    memory_per: str
    cost: float | None
    histogram: list[Bin]
    suggestions: list[str]


def usage_report(context: Context, actions: list[Action]) -> list[ActionUsage]:
    first = {action.name: action for action in reversed(actions)}
    ended = [job.result for job in observe(context).jobs if not job.evidence.live]
    stored = (e for e in context.ledger.history.newest_first() if isinstance(e, JobResult))
    # The oldest go in first, so that a job which was requeued after it ended counts once.
    jobs = {(job.token, job.index): job for job in (*reversed(list(stored)), *ended)}
    ran = [
        job
        for job in jobs.values()
        if job.action in first
        and job.token != ROW_TOKEN
        and (job.started or not NOT_FAILURES.issuperset(job.results))
    ]
    by_action: dict[str, list[Measured]] = {action.name: [] for action in actions}
    for measured in measure(context, ran):
        by_action[measured.job.action].append(measured)
    return [_usage(context, first[name], own) for name, own in by_action.items() if own]


def _usage(context: Context, action: Action, jobs: list[Measured]) -> ActionUsage:
    timed = [(m, m.seconds) for m in jobs if m.seconds is not None]
    seconds = [used for _, used in timed]
    busy = [
        (m.cpu_seconds, used * m.job.request.cpus) for m, used in timed if m.cpu_seconds is not None
    ]
    units = demand_of(action, 1).memory_units
    peak = max((m.peak_bytes / units / 2**20 for m in jobs if m.peak_bytes), default=None)
    costs = [
        charge(context.cluster, m.job.request.price_per_hour, m.seconds or 0)
        if m.job.cluster == context.cluster.name and (m.seconds is not None or not m.job.started)
        else None
        for m in jobs
    ]
    failures = Counter[str](r for m in jobs for r in m.job.results if r not in NOT_FAILURES)
    # Times are whole seconds, which says nothing about jobs that took only one or two.
    efficiency = _ratio(busy) if seconds and median(seconds) >= 3 else None
    return ActionUsage(
        action=action.name,
        jobs=len(jobs),
        failures=dict(failures.most_common()),
        median_seconds=median(seconds) if seconds else None,
        longest_seconds=max(seconds, default=None),
        requested_seconds=max(m.job.request.seconds for m in jobs),
        walltime_fraction=_ratio([(used, m.job.request.seconds) for m, used in timed]),
        cpu_efficiency=efficiency,
        peak_memory_mb=peak and round(peak, 1),
        requested_memory_mb=max((m.job.request.memory_mb or 0 for m in jobs), default=0) or None,
        memory_per="gpu" if action.resources.gpus_per_process else "cpu",
        cost=None if None in costs else round(sum(filter(None, costs)), 6),
        histogram=_histogram(seconds),
        suggestions=better_lines(action, jobs, peak, efficiency),
    )


def _ratio(pairs: list[tuple[float, float]]) -> float | None:
    whole = sum(whole for _, whole in pairs)
    return round(sum(part for part, _ in pairs) / whole, 4) if whole else None


def _histogram(seconds: list[float]) -> list[Bin]:
    if not seconds:
        return []
    low = int(min(seconds))
    width = (int(max(seconds)) - low) // HISTOGRAM_BINS + 1
    counts = Counter((int(used) - low) // width for used in seconds)
    return [Bin(low + n * width, low + (n + 1) * width, counts[n]) for n in range(max(counts) + 1)]
