"""Finishes what a killed rowpy or job left undone: missing job ids, and missing notes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from msgspec import structs

from rowpy.ledger.entries import Noted, Submission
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
    workflow, written = context.workflow, dict[tuple[int, str], list[str]]()
    if not (unnoted := activity.unnoted_failures(workflow, only)):
        return
    with unless_changed(context, activity, held) as now:
        for action, name in unnoted if now else ():
            assert now
            mark = activity.marks[action][name]
            with suppress(OSError):
                products = workflow.named(action)[0].product_paths
                Notes(workflow, products, mark.shared).write(name, mark.signature)
                if now.summary.marks.get(action, {}).get(name) == mark:
                    written.setdefault((mark.sequence, action), []).append(name)
        if now and written:
            context.ledger.compact(now, [Noted(*key, names) for key, names in written.items()])
            activity.generation = now.generation


@contextmanager
def unless_changed(
    context: Context, activity: Activity, held: Lock | None
) -> Iterator[Snapshot | None]:
    """The ledger under the lock; None if that is taken, or another rowpy has acted since."""
    with context.locked_if_free(held) as lock, suppress(LedgerError, OSError):
        now = None
        with suppress(LedgerError, OSError):
            if lock:
                lock.confirm()
                now = context.ledger.read()
        seen = (activity.generation, activity.sequence)
        yield now if now and (now.generation, now.last_sequence()) == seen else None


def _job_in_records(context: Context, intent: Submission) -> str | None:
    folder = context.ledger.records_folder
    for name in files.names_in(folder):
        if name.startswith(f"{intent.token}.") and name.endswith(".jsonl"):
            record = read_record(f"{folder}/{name}")
            if record and record.start:
                return record.start.job.partition("_")[0]
    return None
