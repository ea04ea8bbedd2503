"""Moves the jobs that have ended into the history."""

from contextlib import suppress

from rowpy.ledger.entries import HistoryEntry, RowJobsGone, signature_of
from rowpy.ledger.lock import Lock
from rowpy.ledger.store import Snapshot
from rowpy.state.activity import Activity, OpenJob
from rowpy.support.errors import LedgerError
from rowpy.tracking.context import Context
from rowpy.workspace.notes import Notes


def compact(context: Context, snapshot: Snapshot, activity: Activity, held: Lock | None) -> None:
    """Does nothing if another process has the lock, or has compacted since the snapshot."""
    final = [job for job in activity.jobs if job.is_final]
    requeued = [
        j.result for j in activity.jobs if snapshot.is_settled(j.result.token, j.result.index)
    ]
    left_over = {s.token for s in snapshot.submissions} - snapshot.needed_tokens()
    if not (final or requeued or left_over or snapshot.rebuilt):
        return
    with context.locked_if_free(held) as lock, suppress(LedgerError, OSError):
        if lock and not context.ledger.was_compacted_since(snapshot):
            for result in requeued:
                snapshot.summary.settled[result.token].discard(result.index)
            lock.confirm()
            for job in final:
                _remove_spared_notes(context, job)
            context.ledger.compact(snapshot, [history_entry(job) for job in final])
            activity.generation = snapshot.generation


def history_entry(job: OpenJob) -> HistoryEntry:
    return job.result if job.facts else RowJobsGone([job.label], job.result.directories)


def _remove_spared_notes(context: Context, job: OpenJob) -> None:
    if job.facts and (spared := set(job.spared)):
        notes = Notes(context.workflow.workspace_folder, job.facts.submission.products)
        for item, name in enumerate(job.result.directories):
            if name in spared:
                with suppress(PermissionError):  # it then stays unfinished
                    notes.remove(name, signature_of(job.result.token, job.result.index, item))
