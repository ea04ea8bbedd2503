"""Works out what the open jobs have done, and moves the ended ones into the history."""

import time
from collections.abc import Collection
from contextlib import suppress

from msgspec import structs

from rowpy.config.actions import Retry
from rowpy.execution import recovery
from rowpy.execution.context import Context
from rowpy.execution.evidence import Gatherer, is_here
from rowpy.ledger.entries import (
    HistoryEntry,
    JobResult,
    Request,
    RowJobsGone,
    Submission,
    update_marks,
)
from rowpy.ledger.lock import Lock
from rowpy.ledger.records import Event
from rowpy.ledger.row_jobs import ROW_TOKEN
from rowpy.ledger.store import Snapshot
from rowpy.schedulers.logs import log_path
from rowpy.selection.activity import Activity, OpenJob
from rowpy.selection.verdicts import Evidence, Verdict, judge, untouched
from rowpy.support.errors import LedgerError, SchedulerError
from rowpy.workspace.products import ProductFinder

LATE_ACCOUNTING_SECONDS = 600
"""How long a failure with no word from Slurm stays open, in case accounting explains it."""
TICKS_PER_SECOND = 100
_DEFAULT_GRACE = Retry().grace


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
    gatherer = Gatherer(context, snapshot.submissions + row_jobs)
    found = gatherer.gather(snapshot, snapshot.submissions + row_jobs, only)
    while ledger.was_compacted_since(snapshot):  # records may have been removed meanwhile
        snapshot = ledger.read()
        found = gatherer.gather(snapshot, snapshot.submissions + row_jobs, only)
    judged = _Judge(context)
    jobs = [judged.job(evidence) for evidence in found]
    final = [job for job in jobs if judged.is_final(job)]
    requeued = [j.result for j in jobs if snapshot.is_settled(j.result.token, j.result.index)]
    left_over = {s.token for s in snapshot.submissions} - snapshot.needed_tokens()
    if final or requeued or left_over or snapshot.rebuilt:
        _compact(context, snapshot, final, requeued, lock)
    return _activity(jobs, snapshot, gatherer.queue_error)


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


class _Judge:
    def __init__(self, context: Context) -> None:
        self._context, self._now = context, time.time()
        self._graces = {a.name: a.retry.grace for a in reversed(context.workflow.actions)}
        self._finders: dict[str, ProductFinder] = {}

    def job(self, evidence: Evidence) -> OpenJob:
        submission, record = evidence.submission, evidence.record
        verdict = self._verdict(evidence)
        start, end = (record.start, record.end) if record else (None, None)
        earlier = submission.attempts
        attempts = {name: earlier[name] for name in evidence.directories if name in earlier}
        measured = end is not None and end.cpu_ticks >= 0 and not submission.in_steps
        result = JobResult(
            token=submission.token,
            index=evidence.index,
            sequence=submission.sequence,
            cluster=submission.cluster,
            job=submission.job_id(evidence.index),
            action=submission.action,
            request=_with_default_memory(submission.request, start),
            directories=evidence.directories,
            results=verdict.results,
            submitted=submission.time,
            codes=verdict.codes,
            attempts=attempts,
            started=start.time if start else None,
            ended=None if evidence.live else evidence.end_time,
            cpu_seconds=end.cpu_ticks / TICKS_PER_SECOND if end and measured else None,
            log=log_path(submission, evidence.index, start) if start or not evidence.live else None,
            slurm_cluster=submission.slurm_cluster,
            cause=verdict.cause,
        )
        return OpenJob(evidence, result, is_here(self._context, submission))

    def is_final(self, job: OpenJob) -> bool:
        evidence = job.evidence
        if evidence.live or "held" in job.result.results:
            return False
        submission, record = evidence.submission, evidence.record
        if evidence.void or submission.scheduler == "bash" or submission.token == ROW_TOKEN:
            return True
        age = self._now - evidence.end_time
        ran = record is not None or evidence.state == "FAILED"
        if ran and not (record and record.end) and age < self._grace(submission):
            return False  # the last lines of its record may still be on their way
        explained = evidence.ended_cleanly or evidence.entry or evidence.clue
        return bool(explained) or age > LATE_ACCOUNTING_SECONDS

    def _grace(self, submission: Submission) -> int:
        if submission.scheduler == "bash":
            return 0
        return self._graces.get(submission.action, _DEFAULT_GRACE)

    def _verdict(self, evidence: Evidence) -> Verdict:
        submission = evidence.submission
        if submission.token == ROW_TOKEN:  # row's jobs keep no record
            return untouched(evidence)
        if submission.token not in self._finders:
            folder = self._context.workflow.workspace_folder
            self._finders[submission.token] = ProductFinder(folder, submission.products)
        return judge(evidence, self._finders[submission.token], self._grace(submission), self._now)


def _with_default_memory(request: Request, start: Event | None) -> Request:
    """A job that asked for no memory records what the site gave it."""
    if request.memory_mb or start is None or not start.memory_per_cpu_mb:
        return request
    total = start.memory_per_cpu_mb * request.cpus
    return structs.replace(request, memory_mb=total // (request.gpus or request.cpus or 1))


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
            context.ledger.compact(snapshot, [history_entry(job) for job in final])
