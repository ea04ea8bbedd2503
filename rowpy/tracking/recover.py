"""Finishes what a killed rowpy or job left undone: missing job ids, and missing notes."""

from collections.abc import Collection
from contextlib import suppress

from msgspec import structs

from rowpy.ledger.entries import Submission
from rowpy.ledger.lock import Lock
from rowpy.ledger.records import read_record
from rowpy.ledger.store import Snapshot
from rowpy.state.activity import Activity
from rowpy.support import files
from rowpy.support.errors import LedgerError, SchedulerError
from rowpy.tracking.context import Context
from rowpy.workspace.notes import Notes


def settle_intents(context: Context, snapshot: Snapshot, held: Lock | None) -> Snapshot:
    """Resolve each intent: a submission written to the ledger whose job id never followed."""

    def intents(seen: Snapshot) -> list[Submission]:
        return [s for s in seen.submissions if s.job is None and s.cluster == context.cluster.name]

    if not intents(snapshot):
        return snapshot
    with context.locked_if_free(held) as lock, suppress(SchedulerError, LedgerError):
        for intent in intents(context.ledger.read()) if lock else ():
            settle(context, intent)
    return context.ledger.read()


def settle(context: Context, intent: Submission) -> Submission | None:
    """The submission with its id; None once it is certain never to run.

    Raises SchedulerError, and leaves the intent standing, if the queue cannot be read. The caller
    holds the lock.
    """
    ledger, tracker = context.ledger, context.scheduler_named(intent.scheduler).tracker
    job = tracker.find(intent, ended_too=False) or _job_in_records(context, intent)
    job = job or tracker.find(intent, ended_too=True)
    if job is None:
        # A job records its start and then checks if it is void, so it exits or is found here.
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
        raise LedgerError(
            f"{context.scheduler.title} took job {job}, and rowpy will find it again. {error}"
        ) from None
    return submission


def write_missing_notes(
    context: Context, activity: Activity, only: Collection[str] | None, held: Lock | None
) -> None:
    """Write unfinished notes where a job could not, as when its failure was reported afterwards."""
    workflow, ledger = context.workflow, context.ledger
    if not (unnoted := activity.unnoted_failures(workflow, only)):
        return
    with context.locked_if_free(held) as lock, suppress(LedgerError, OSError):
        now = ledger.read()
        # Another rowpy may have sent a new attempt since the jobs were looked at.
        is_same = now.generation == activity.generation and now.last_sequence() == activity.sequence
        if not (lock and is_same):
            return
        is_news = False
        for action, name in unnoted:
            mark, stored = activity.marks[action][name], now.summary.marks.get(action, {})
            notes = Notes(workflow.workspace_folder, workflow.named(action)[0].product_paths)
            with suppress(OSError):
                notes.write(name, mark.signature, workflow.state_folder)
                if stored.get(name) == mark:
                    stored[name], is_news = structs.replace(mark, noted=True), True
        if is_news:
            lock.confirm()
            ledger.compact(now, [])


def _job_in_records(context: Context, intent: Submission) -> str | None:
    folder = context.ledger.records_folder
    for name in files.names_in(folder):
        if name.startswith(f"{intent.token}.") and name.endswith(".jsonl"):
            record = read_record(f"{folder}/{name}")
            if record and record.start:
                return record.start.job.partition("_")[0]
    return None
