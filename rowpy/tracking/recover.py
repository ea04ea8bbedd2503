"""Settles an intent whose job id was never written down. The caller holds the lock."""

import os
from contextlib import suppress

from msgspec import structs

from rowpy.ledger.entries import Submission
from rowpy.ledger.records import read_record
from rowpy.ledger.row_jobs import user_name
from rowpy.schedulers.slurm.identity import JobList, token_of
from rowpy.support import files
from rowpy.support.errors import LedgerError, SchedulerError
from rowpy.tracking.context import Context


def is_unconfirmed_here(context: Context, submission: Submission) -> bool:
    return submission.job is None and submission.cluster == context.cluster.name


def job_in_queue(context: Context, intent: Submission) -> str | None:
    entries = context.slurm.queue([intent.user], intent.slurm_cluster)
    return next((e.job for e in JobList(entries, context.workflow.root).of(intent)), None)


def settle(context: Context, intent: Submission) -> Submission | None:
    """The submission with its id; None once it is certain never to run.

    Raises SchedulerError, and leaves the intent standing, if the queue cannot be read.
    """
    ledger = context.ledger
    job = job_in_queue(context, intent) or _job_in_records(context, intent)
    job = job or _job_in_accounting(context, intent)
    if job is None:
        # A job writes its record and then looks for the void, so one of the two sees the other.
        ledger.void(intent.token)
        job = _job_in_records(context, intent)
    if job is None:
        ledger.discard(intent.token)
        return None
    ledger.lift_void(intent.token)
    return confirm(context, intent, job)


def confirm(context: Context, intent: Submission, job: str) -> Submission:
    submission = structs.replace(intent, job=job)
    try:
        context.ledger.write(submission)
    except LedgerError as error:
        raise LedgerError(f"Slurm took job {job}, and rowpy will find it again. {error}") from None
    return submission


def cancel_void_jobs(context: Context) -> None:
    """A job that turned up after its token was voided would only wait in order to exit."""
    tokens = {name for name in context.ledger.voids() if "." not in name}
    if not tokens:
        return
    with suppress(SchedulerError):
        queue = context.slurm.queue([user_name(os.getuid())], None)
        strays = (e for e in queue if e.state == "PENDING" and token_of(e) in tokens)
        context.slurm.cancel([entry.task_id for entry in strays], None)


def _job_in_records(context: Context, intent: Submission) -> str | None:
    folder = context.ledger.records_folder
    for name in files.names_in(folder):
        if name.startswith(f"{intent.token}.") and name.endswith(".jsonl"):
            record = read_record(f"{folder}/{name}")
            if record and record.start:
                return record.start.job.partition("_")[0]
    return None


def _job_in_accounting(context: Context, intent: Submission) -> str | None:
    entries = context.slurm.accounted_jobs([intent.user], intent.time, intent.slurm_cluster)
    return next((e.job for e in JobList(entries, context.workflow.root).of(intent)), None)
