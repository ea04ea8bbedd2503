"""The workflow.toml lines that would fit an action's jobs better."""

from math import ceil

from rowpy.config.actions import Action
from rowpy.config.durations import format_duration
from rowpy.reports.measurements import Measured

MARGIN = 1.3
WORTH_LOWERING = 0.7
RELIABLE_SECONDS = 30
"""Accounting samples memory about this often, so it can miss the peak of a shorter job."""


def better_lines(
    action: Action, jobs: list[Measured], peak_mb: float | None, efficiency: float | None
) -> list[str]:
    lines = [_walltime(action, jobs), _memory(action, jobs, peak_mb), _threads(action, efficiency)]
    return [f"resources.{line}" for line in lines if line]


def _walltime(action: Action, jobs: list[Measured]) -> str | None:
    if action.checkpoint:
        return None
    walltime = action.resources.walltime
    per_directory = walltime.per_directory is not None

    def share(job: Measured, seconds: float) -> float:
        in_turn = per_directory and not action.group.parallel
        return seconds / len(job.job.directories) if in_turn else seconds

    done = [
        share(m, m.seconds + 1) * MARGIN for m in jobs if m.seconds is not None and _succeeded(m)
    ]
    cut = [share(m, m.job.request.seconds) * 2 for m in jobs if "time limit" in m.job.results]
    wanted = 60 * ceil(max(done + cut, default=0) / 60)
    if not wanted or WORTH_LOWERING * walltime.seconds < wanted <= walltime.seconds:
        return None
    key = "per_directory" if per_directory else "per_submission"
    return f'walltime.{key} = "{format_duration(wanted)}"'


def _memory(action: Action, jobs: list[Measured], peak_mb: float | None) -> str | None:
    starved = [2 * (m.job.request.memory_mb or 0) for m in jobs if "out of memory" in m.job.results]
    sampled = any((m.seconds or 0) >= RELIABLE_SECONDS and _succeeded(m) for m in jobs)
    wanted = 10 * ceil(max([*starved, (peak_mb or 0) * MARGIN if sampled else 0]) / 10)
    key = action.resources.memory_key
    asked = getattr(action.resources, key) or jobs[-1].job.request.memory_mb or 0
    return None if not wanted or WORTH_LOWERING * asked < wanted <= asked else f"{key} = {wanted}"


def _threads(action: Action, efficiency: float | None) -> str | None:
    threads = action.resources.threads_per_process or 1
    if efficiency is None or action.resources.gpus_per_process:
        return None
    wanted = max(1, round(threads * efficiency * MARGIN))
    return f"threads_per_process = {wanted}" if wanted <= WORTH_LOWERING * threads else None


def _succeeded(job: Measured) -> bool:
    return all(result == "succeeded" for result in job.job.results)
