"""Cancels this project's jobs, and no others."""

from rowpy.execution.context import Context
from rowpy.execution.surveying import observe
from rowpy.ledger.records import read_record
from rowpy.selection.activity import OpenJob
from rowpy.support import processes
from rowpy.support.errors import QueueError


def cancel(context: Context, chosen: list[OpenJob]) -> list[OpenJob]:
    """Return the jobs that were still live. Each one's identity is checked again first."""
    wanted = {(job.result.token, job.result.job) for job in chosen}
    if not wanted:
        return []
    with context.locked() as lock:
        activity = observe(context, lock=lock)
        if activity.queue_error:
            raise QueueError(f"{activity.queue_error}\nNothing was cancelled. Try again later.")
        jobs = [
            j for j in activity.live_jobs if j.here and (j.result.token, j.result.job) in wanted
        ]
        queued: dict[str | None, list[str]] = {}
        # Later steps first: the end of a parent would let them start.
        for job in reversed(jobs):
            if job.evidence.entry:
                queued.setdefault(job.result.slurm_cluster, []).append(job.result.job)
        for target, ids in queued.items():
            context.slurm.cancel(ids, target)
        local = [job for job in jobs if job.evidence.submission.scheduler == "bash"]
        shells = _withdraw(context, local)
    if shells:
        processes.end_sessions(shells)
    return jobs


def _withdraw(context: Context, jobs: list[OpenJob]) -> list[int]:
    """Keep local jobs from starting, and return the shells of those that already have."""
    ledger, shells = context.ledger, []
    indexes: dict[str, list[int]] = {}
    for job in jobs:
        indexes.setdefault(job.result.token, []).append(job.result.index)
    for token, own in indexes.items():
        submission = next(job.evidence.submission for job in jobs if job.result.token == token)
        for index in [None] if len(own) == len(submission.tasks) else own:
            ledger.void(token, index)
        for record in (read_record(ledger.record_path(token, index)) for index in own):
            if record and record.start and not record.end:
                shells.append(record.start.pid)
    return shells
