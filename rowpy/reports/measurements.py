"""Each ended job's time and memory: from accounting where it has them, else from the record."""

from msgspec import Struct

from rowpy.execution.context import Context
from rowpy.execution.identity import token_of
from rowpy.ledger.entries import JobResult
from rowpy.schedulers.replies import Usage


class Measured(Struct, frozen=True):
    job: JobResult
    seconds: float | None
    cpu_seconds: float | None
    peak_bytes: int | None
    """Of the largest single process."""


def measure(context: Context, jobs: list[JobResult]) -> list[Measured]:
    rows: dict[tuple[str | None, str], list[Usage]] = {}
    here = [job for job in jobs if job.cluster == context.cluster.name]
    for target in (
        {job.slurm_cluster for job in here} if context.cluster.scheduler == "slurm" else ()
    ):
        there = [job for job in here if job.slurm_cluster == target]
        ids, since = (
            {job.job.partition("_")[0] for job in there},
            min(job.submitted for job in there),
        )
        token = None
        for usage in context.slurm.accounting(ids, since, target, steps=True):
            token = token if usage.step else token_of(usage.entry)  # steps follow their job
            rows.setdefault((token, usage.entry.task_id), []).append(usage)
    return [_measured(job, rows.get((job.token, job.job), [])) for job in jobs]


def _measured(job: JobResult, rows: list[Usage]) -> Measured:
    if rows and not rows[0].entry.live:
        peak = max(row.peak_bytes or 0 for row in rows) or None
        return Measured(
            job, rows[0].entry.seconds_used, rows[0].cpu_seconds or job.cpu_seconds, peak
        )
    timed = job.started is not None and job.ended is not None and "lost" not in job.results
    seconds = max(0, (job.ended or 0) - (job.started or 0)) if timed else None
    return Measured(job, seconds, job.cpu_seconds, None)
