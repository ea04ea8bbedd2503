"""Forgets failed marks, or jobs that rowpy can no longer ask about."""

from math import inf

from msgspec import structs

from rowpy.execution.context import Context
from rowpy.execution.observing import history_entry
from rowpy.execution.surveying import Scope, directory_name, observe, survey
from rowpy.ledger.entries import Cleared, HistoryEntry, Result
from rowpy.ledger.row_jobs import ROW_TOKEN
from rowpy.ledger.salvage import salvage
from rowpy.selection.activity import OpenJob
from rowpy.selection.status import Survey
from rowpy.support.errors import Error
from rowpy.support.text import counted, matches, some


def names_chosen(context: Context, scope: Scope, found: Survey) -> set[str]:
    """Jobs and marks outlast a directory that was removed, so its name still chooses them."""
    if scope.where or scope.names is None:
        return set(found.names_in_scope())
    return {directory_name(context, given) for given in scope.names}


def clear_marks(context: Context, scope: Scope, pattern: str | None) -> int:
    """Return how many failed marks went. Counts of attempts and raised figures go with them."""
    narrowed = scope.names is not None or scope.where
    names = names_chosen(context, scope, survey(context, scope)) if narrowed else None
    with context.locked() as lock:
        activity = observe(context, names, lock)
        entries: list[HistoryEntry] = []
        failed = 0
        for action, marks in activity.marks.items():
            own = {
                name: mark
                for name, mark in marks.items()
                if mark.result != "succeeded" and (names is None or name in names)
            }
            if own and (pattern is None or matches(pattern, action)):
                failed += sum(mark.failed for mark in own.values())
                for sequence in {mark.sequence for mark in own.values()}:
                    marked = [name for name, mark in own.items() if mark.sequence == sequence]
                    entries.append(Cleared(sequence, action, marked))
        if entries:
            lock.confirm()
            context.ledger.compact(context.ledger.read(), entries)
    return failed


def release_jobs(context: Context, force: bool) -> int:
    """Return how many live jobs were forgotten."""
    ledger = context.ledger
    with context.locked() as lock:
        for copy in salvage(ledger) if force else ():
            context.feedback.warn(
                f"Set aside what could not be read, in {copy}. Any failure that it told of is "
                "forgotten, so check the products of those jobs."
            )
        activity = observe(context, lock=lock)
        live = activity.live_jobs
        if live and not force:
            labels = [job.label for job in live]
            raise Error(
                f"{counted(len(live), 'job')} may still be live: {some(labels)}. "
                "Forgetting them could run their work twice. Use `rowpy cancel`, or add --force."
            )
        held = [job for job in activity.jobs if job.evidence.live or "held" in job.result.results]
        for token in {job.result.token for job in live} - {ROW_TOKEN}:
            ledger.void(token)
        if held:
            lock.confirm()
            ledger.compact(ledger.read(), [history_entry(_released(job)) for job in held])
    ledger.sweep(inf)
    return len(live)


def _released(job: OpenJob) -> OpenJob:
    """What a job was in the middle of may be half-written, so that much is marked."""
    record = job.evidence.record
    working = record.working if record else ()
    results: list[Result] = [
        result if result != "held" else "lost" if item in working else "not reached"
        for item, result in enumerate(job.result.results)
    ]
    return structs.replace(job, result=structs.replace(job.result, results=results))
