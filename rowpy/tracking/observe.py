"""Works out what the open jobs have done, and moves the ended ones into the history."""

from collections.abc import Collection
from contextlib import suppress

from msgspec import structs

from rowpy.ledger.entries import (
    HistoryEntry,
    JobResult,
    RowJobsGone,
    Submission,
    signature_of,
    update_marks,
)
from rowpy.ledger.lock import Lock
from rowpy.ledger.row_jobs import ROW_TOKEN
from rowpy.ledger.store import Snapshot
from rowpy.state.activity import Activity, OpenJob
from rowpy.support.errors import LedgerError, SchedulerError
from rowpy.support.text import counted
from rowpy.tracking import recover as recovery
from rowpy.tracking.context import Context
from rowpy.tracking.facts import FactFinder
from rowpy.tracking.results import Results
from rowpy.workspace.notes import Notes


def observe_open_jobs(
    context: Context,
    snapshot: Snapshot,
    row_jobs: list[Submission],
    only: Collection[str] | None,
    lock: Lock | None,
) -> Activity:
    ledger = context.ledger
    if any(recovery.is_unconfirmed_here(context, s) for s in snapshot.submissions):
        _recover(context, lock)
        snapshot = ledger.read()
    finder = FactFinder(context, snapshot.submissions + row_jobs)
    found = finder.gather(snapshot, snapshot.submissions + row_jobs, only)
    while ledger.was_compacted_since(snapshot):  # records may have been removed meanwhile
        snapshot = ledger.read()
        found = finder.gather(snapshot, snapshot.submissions + row_jobs, only)
    results = Results(context)
    jobs = [results.job(facts) for facts in found]
    final = [job for job in jobs if results.is_final(job)]
    requeued = [j.result for j in jobs if snapshot.is_settled(j.result.token, j.result.index)]
    left_over = {s.token for s in snapshot.submissions} - snapshot.needed_tokens()
    if final or requeued or left_over or snapshot.rebuilt:
        _compact(context, snapshot, final, requeued, lock)
    _warn_if_moved(context, jobs)
    activity = _activity(jobs, snapshot, finder.queue_error)
    if activity.unnoted_failures(context.workflow, only):
        _write_missing_notes(context, snapshot, activity, only, lock)
    return activity


def _activity(jobs: list[OpenJob], snapshot: Snapshot, queue_error: str | None) -> Activity:
    activity = Activity(
        jobs=jobs,
        marks=snapshot.summary.marks,
        generation=snapshot.generation,
        sequence=snapshot.last_sequence(),
        queue_error=queue_error,
    )
    for job in jobs:
        result = job.result
        # The summary has taken in a settled job, and has dropped whatever outranked its marks.
        is_news = not snapshot.is_settled(result.token, result.index)
        if is_news and result.results.count("held") < len(result.results):
            update_marks(activity.marks, result)
        holders = activity.holders.setdefault(result.action, {})
        for name, word in zip(result.directories, result.results):
            if word == "held":
                holders[name] = job
    return activity


def history_entry(job: OpenJob) -> HistoryEntry:
    if job.result.token == ROW_TOKEN:
        return RowJobsGone([job.label], job.result.directories)
    return job.result


def _warn_if_moved(context: Context, jobs: list[OpenJob]) -> None:
    if moved := [job for job in jobs if job.facts.moved and not job.result.started]:
        waiting = any(job.facts.live for job in moved)
        context.feedback.warn(
            f"The project was moved from {moved[0].facts.submission.root}, where "
            f"{counted(len(moved), 'job')} expected it. "
            + ("Move it back, or `rowpy cancel` and submit again." if waiting else "Submit again.")
        )


def _recover(context: Context, held: Lock | None) -> None:
    """While its submitter holds the lock, or the queue is down, an intent counts as live."""
    with context.locked_if_free(held) as lock, suppress(SchedulerError, LedgerError):
        for intent in context.ledger.read().submissions if lock else ():
            if recovery.is_unconfirmed_here(context, intent):
                recovery.settle(context, intent)


def _compact(
    context: Context,
    snapshot: Snapshot,
    final: list[OpenJob],
    requeued: list[JobResult],
    held: Lock | None,
) -> None:
    with context.locked_if_free(held) as lock, suppress(LedgerError, OSError):
        if lock and not context.ledger.was_compacted_since(snapshot):
            for result in requeued:
                snapshot.summary.settled[result.token].discard(result.index)
            lock.confirm()
            for job in final:
                _remove_spared_notes(context, job)
            context.ledger.compact(snapshot, [history_entry(job) for job in final])


def _remove_spared_notes(context: Context, job: OpenJob) -> None:
    result, spared = job.result, set(job.spared)
    notes = Notes(
        context.workflow.workspace_folder, job.facts.submission.products if spared else ()
    )
    for item, name in enumerate(result.directories if spared else ()):
        if name in spared:
            with suppress(PermissionError):  # it then stays unfinished
                notes.remove(name, signature_of(result.token, result.index, item))


def _write_missing_notes(
    context: Context,
    seen: Snapshot,
    activity: Activity,
    only: Collection[str] | None,
    held: Lock | None,
) -> None:
    """For the failures that no job could note, such as those that Slurm reports afterwards."""
    workflow, ledger = context.workflow, context.ledger
    with context.locked_if_free(held) as lock, suppress(LedgerError, OSError):
        now = ledger.read()
        # Another rowpy may have sent a new attempt since the jobs were looked at.
        if not lock or (now.generation, now.last_sequence()) != (
            seen.generation,
            activity.sequence,
        ):
            return
        is_news = False
        for action, name in activity.unnoted_failures(workflow, only):
            mark, stored = activity.marks[action][name], now.summary.marks.get(action, {})
            notes = Notes(workflow.workspace_folder, workflow.named(action)[0].product_paths)
            with suppress(OSError):
                notes.write(name, mark.signature, workflow.state_folder)
                if stored.get(name) == mark:
                    stored[name], is_news = structs.replace(mark, noted=True), True
        if is_news:
            lock.confirm()
            ledger.compact(now, [])
