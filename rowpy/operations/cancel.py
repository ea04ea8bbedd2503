"""Cancels this project's jobs, and no others."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rowpy.ledger.records import read_record
from rowpy.ledger.row_jobs import ROW_TOKEN, user_name
from rowpy.state.activity import OpenJob
from rowpy.support import processes
from rowpy.support.errors import Error, LedgerError, QueueError
from rowpy.support.text import counted, some
from rowpy.tracking.context import Context
from rowpy.tracking.reading import observe


def own_jobs(context: Context, jobs: list[OpenJob]) -> list[OpenJob]:
    """A copy of a project inherits the ledger, but the jobs stay those of the original."""
    foreign = {id(job): job.result.job for job in jobs if _is_foreign(context, job)}
    if foreign:
        context.feedback.warn(
            f"Leaving alone {counted(len(foreign), 'job')} submitted from another folder: "
            f"{some(list(foreign.values()))}."
        )
    return [job for job in jobs if id(job) not in foreign]


def cancel(context: Context, chosen: list[OpenJob]) -> list[OpenJob]:
    """Return the jobs that were still live. Each one's identity is checked again first."""
    wanted = {(job.result.token, job.result.job) for job in own_jobs(context, chosen)}
    if not wanted:
        return []
    with _with_way_out(), context.locked() as lock:
        activity = observe(context, lock=lock)
        if activity.queue_error:
            raise QueueError(f"{activity.queue_error}\nNothing was cancelled. Try again later.")
        here = [job for job in activity.live_jobs if job.here]
        jobs = [job for job in here if (job.result.token, job.result.job) in wanted]
        queued = [job for job in jobs if job.facts.entry]
        local = [job for job in jobs if job.facts.submission.scheduler == "bash"]
        _require_own(local)
        _cancel_on_slurm(context, queued)
        shells = _withdraw(context, local)
    if shells:
        processes.end_sessions(shells)
    return queued + local


def _require_own(local: list[OpenJob]) -> None:
    """Only root can end another user's processes."""
    me = user_name(os.geteuid())
    theirs = [job for job in local if job.result.started and job.facts.submission.user != me]
    if theirs and os.geteuid():
        raise Error(
            f"Only {theirs[0].facts.submission.user} can stop "
            f"{some([job.result.job for job in theirs])} on this machine. Nothing was cancelled. "
            "Name directories or an action to cancel the other jobs."
        )


def _is_foreign(context: Context, job: OpenJob) -> bool:
    entry, submission, root = job.facts.entry, job.facts.submission, context.workflow.root
    if entry is None or entry.folder == root or os.path.realpath(entry.folder) == root:
        return False
    if submission.token == ROW_TOKEN:  # only its name can tell that the id was not reused
        return not entry.name.startswith(submission.action)
    own = context.ledger.submission_path(submission.token)
    theirs = os.path.join(entry.folder, os.path.relpath(own, root))
    with suppress(OSError):
        return not os.path.samefile(own, theirs)
    return False


def _cancel_on_slurm(context: Context, jobs: list[OpenJob]) -> None:
    for target in {job.result.slurm_cluster for job in jobs}:
        # Later steps first: the end of a parent would let them start.
        there = [job for job in reversed(jobs) if job.result.slurm_cluster == target]
        context.slurm.cancel([_id_in_queue(job) for job in there], target)
    # Slurm soon forgets a job that never started, which would then look as if it had vanished.
    with suppress(LedgerError):
        for job in jobs:
            if job.facts.state == "PENDING" and job.result.token != ROW_TOKEN:
                context.ledger.void(job.result.token, job.result.index)


def _id_in_queue(job: OpenJob) -> str:
    """The id on the row that bears the token, whatever sbatch's answer was taken to say."""
    entry, result = job.facts.entry, job.result
    base = entry.job if entry else result.job
    return f"{base}_{result.index}" if job.facts.submission.array else base


def _withdraw(context: Context, jobs: list[OpenJob]) -> list[int]:
    """Keep local jobs from starting, and return the shells of those that already have."""
    ledger, shells = context.ledger, []
    for job in jobs:
        ledger.void(job.result.token, job.result.index)
    for job in jobs:
        record = read_record(ledger.record_path(job.result.token, job.result.index))
        if record and record.start and (record.working or not record.end):
            shells.append(record.start.pid)
    return shells


@contextmanager
def _with_way_out() -> Iterator[None]:
    """The jobs to cancel may be the very ones that filled the disk."""
    try:
        yield
    except LedgerError as error:
        raise LedgerError(
            f"{error}\nOn Slurm, `rowpy show jobs --short | xargs scancel` needs no writing."
        ) from None
