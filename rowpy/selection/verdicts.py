"""Decides what a job did to each of its directories (docs/failed-jobs.md has the rules)."""

from typing import Protocol

from msgspec import Struct

from rowpy.ledger.entries import NOT_FAILURES, Result, Submission
from rowpy.ledger.records import Event, Record
from rowpy.selection.queue import QueueEntry

LAST_MINUTE = 60
CHECKPOINT = "checkpoint"
HIGHEST_OWN_CODE = 128
"""Above this, the shell reports that a signal killed the command."""
_CAUSES: dict[str, Result] = {
    "CANCELLED": "cancelled",
    "TIMEOUT": "time limit",
    "DEADLINE": "time limit",
    "NODE_FAIL": "node failure",
    "BOOT_FAIL": "node failure",
    "PREEMPTED": "preempted",
    "OUT_OF_MEMORY": "out of memory",
}


class Products(Protocol):
    def has_all(self, directory: str) -> bool: ...
    def times(self, directory: str) -> list[float]: ...
    def noted_at(self, directory: str) -> float | None: ...


class Evidence(Struct):
    """All that is known about one job."""

    submission: Submission
    index: int
    live: bool
    record: Record | None
    entry: QueueEntry | None = None
    """Slurm's word, from the queue or from accounting."""
    clue: Result | None = None
    """A cause found in the log or among the job's steps."""
    void: bool = False
    moved: bool = False
    """The project is no longer where the job looks for it."""

    @property
    def directories(self) -> list[str]:
        return self.submission.tasks[self.index]

    @property
    def state(self) -> str:
        return self.entry.state if self.entry else ""

    @property
    def end_time(self) -> float:
        if self.entry and self.entry.ended:
            return self.entry.ended
        return self.record.changed if self.record and self.record.changed else self.submission.time

    @property
    def ended_cleanly(self) -> bool:
        end = self.record.end if self.record else None
        if end is None:
            return self.state == "COMPLETED"
        return end.code == 0 and self.state in ("", "COMPLETED")


class Verdict(Struct):
    results: list[Result]
    codes: dict[str, int]
    cause: Result | None = None
    unnoted: list[str] = []
    """The failed directories where the job has left no unfinished note."""
    spared: list[str] = []
    """Those that it finished before it was killed, and whose notes it could not remove."""


def judge(evidence: Evidence, products: Products, grace: int, now: float) -> Verdict:
    """`grace` is the time that the disk is given to show what a job wrote."""
    verdict = untouched(evidence)
    if evidence.live:
        _judge_live(evidence, verdict, products, now - grace)
        return verdict
    cause = _cause(evidence)
    _take_record(evidence, verdict, products)
    if cause or not evidence.ended_cleanly or not NOT_FAILURES.issuperset(verdict.results):
        _mark_failures(evidence, verdict, products, cause)
    failed = _shows_failure(evidence, cause)
    if now < evidence.end_time + grace and not failed:
        _hold_unseen(evidence, verdict, products)
    verdict.cause = cause if failed or evidence.ended_cleanly else "lost"
    verdict.unnoted = [
        name
        for item, name in enumerate(evidence.directories)
        if verdict.results[item] not in NOT_FAILURES and _may_lack_note(evidence, products, item)
    ]
    return verdict


def untouched(evidence: Evidence) -> Verdict:
    return Verdict(["held" if evidence.live else "not reached"] * len(evidence.directories), {})


def was_killed(finish: Event) -> bool:
    return _stops_a_job(finish.signal)


def _judge_live(
    evidence: Evidence, verdict: Verdict, products: Products, visible_by: float
) -> None:
    """Only a job that takes its directories one by one lets go of any before it ends."""
    submission = evidence.submission
    one_by_one = submission.each_directory and not (submission.whole or submission.repeats)
    for item, finish in evidence.record.finished.items() if evidence.record and one_by_one else ():
        # If it is requeued, the job takes up again whatever ended after a signal.
        if 0 <= item < len(verdict.results) and not finish.signal:
            _take_finish(evidence, verdict, products, item, finish)
            if verdict.results[item] == "no products" and finish.time > visible_by:
                verdict.results[item] = "held"


def _take_record(evidence: Evidence, verdict: Verdict, products: Products) -> None:
    record = evidence.record or Record()
    vouched_for = record.end is None and evidence.state == "COMPLETED" and not evidence.void
    for item in range(len(verdict.results)):
        if finish := record.finished.get(item):
            _take_finish(evidence, verdict, products, item, finish)
        elif item in record.unwritable:
            verdict.results[item] = "could not start"
        elif item in record.skipped:
            verdict.results[item] = "skipped"
        elif vouched_for:
            _take_finish(evidence, verdict, products, item, Event("finish", 0))
        elif item in record.working:
            verdict.results[item] = "lost"


def _take_finish(
    evidence: Evidence, verdict: Verdict, products: Products, item: int, finish: Event
) -> None:
    name = evidence.directories[item]
    if finish.code:
        verdict.codes[name] = finish.code
    if finish.signal == CHECKPOINT:  # a program that is told to stop may well exit 0
        verdict.results[item] = "checkpoint"
    elif finish.code:
        verdict.results[item] = "exit code"
    else:
        verdict.results[item] = "succeeded" if products.has_all(name) else "no products"


def _mark_failures(
    evidence: Evidence, verdict: Verdict, products: Products, cause: Result | None
) -> None:
    submission, record, results = evidence.submission, evidence.record or Record(), verdict.results
    if not (record.working or record.finished or record.unwritable):
        _mark_unstarted(evidence, verdict, cause)
    for item in _unrecorded_work(evidence, results, products, cause):
        results[item] = "lost"
    for item in _stopped(record, results, cause):
        results[item] = cause or "lost"
    if submission.whole:
        if failure := next((result for result in results if result not in NOT_FAILURES), None):
            results[:] = [failure if result in NOT_FAILURES else result for result in results]
    elif not submission.each_directory:
        _spare_finished_products(evidence, verdict, products)


def _mark_unstarted(evidence: Evidence, verdict: Verdict, cause: Result | None) -> None:
    """No command is known to have begun."""
    record = evidence.record
    code = record.end.code if record and record.end else None
    ran_unseen = record is None and evidence.entry and evidence.entry.seconds_used > LAST_MINUTE
    if cause and (ran_unseen or cause in ("out of memory", "could not start")):
        result = cause
    elif evidence.state == "BOOT_FAIL" or (not cause and (code or evidence.state == "FAILED")):
        result = "could not start"
    else:
        return
    verdict.results[:] = [old if old == "skipped" else result for old in verdict.results]
    if code:
        verdict.codes.update(dict.fromkeys(evidence.directories, code))


def _unrecorded_work(
    evidence: Evidence, results: list[Result], products: Products, cause: Result | None
) -> list[int]:
    """A failed job's record may have lost some lines. New products then give the work away."""
    record, submission = evidence.record, evidence.submission
    ran = record is not None or (evidence.entry is not None and evidence.entry.seconds_used > 0)
    failed = cause or evidence.state == "FAILED" or (record and record.end and record.end.code)
    if not (ran and failed) or (record and record.is_whole):
        return []
    return [
        item
        for item, name in enumerate(evidence.directories)
        if results[item] == "not reached"
        and max(products.times(name), default=0) >= submission.time
    ]


def _stopped(record: Record, results: list[Result], cause: Result | None) -> list[int]:
    """The directories that the job was working on when it was killed."""
    finished = {i: finish for i, finish in record.finished.items() if 0 <= i < len(results)}
    stopped = [item for item, result in enumerate(results) if result == "lost"]
    stopped += [item for item, finish in finished.items() if was_killed(finish)]
    if cause == "out of memory" and not stopped:
        # Only the command or a step was killed, and the job went on.
        failed = [item for item, finish in finished.items() if finish.code]
        stopped = [item for item in failed if finished[item].code > HIGHEST_OWN_CODE] or failed
    if cause and not stopped:
        # Slurm's word outranks the record: some programs exit 0 when they are told to stop.
        stopped = [item for item, finish in finished.items() if finish is record.last_finish]
    return stopped


def _spare_finished_products(evidence: Evidence, verdict: Verdict, products: Products) -> None:
    """A {directories} command hides where it failed, so its products have to tell."""
    submission, results, names = evidence.submission, verdict.results, evidence.directories
    record = evidence.record
    if not (submission.products and submission.notes and record):
        return
    worked_on = (*record.working, *record.finished)
    failed = [i for i in worked_on if 0 <= i < len(results) and results[i] not in NOT_FAILURES]
    if all(_exited_by_itself(evidence, verdict, item) for item in failed):
        for item in failed:  # the job has removed the notes of those that it made
            if products.has_all(names[item]) and products.noted_at(names[item]) is None:
                results[item] = "succeeded"
        return
    # The notes were written as the command began. They give that moment on the products' clock.
    began = {i: when for i in failed if (when := products.noted_at(names[i])) is not None}
    written = {item: products.times(names[item]) for item in began}
    end = max(began.values(), default=0) + evidence.end_time - record.began
    end = max([end, *map(max, written.values())])
    for item, times in written.items():
        if began[item] <= min(times) and max(times) < end - LAST_MINUTE:
            results[item] = "succeeded"
            verdict.spared.append(names[item])


def _exited_by_itself(evidence: Evidence, verdict: Verdict, item: int) -> bool:
    code = verdict.codes.get(evidence.directories[item], 0)
    return verdict.results[item] == "exit code" and code <= HIGHEST_OWN_CODE


def _may_lack_note(evidence: Evidence, products: Products, item: int) -> bool:
    """For a failed directory. Where the job did leave a note, only a user can have removed it."""
    record, submission = evidence.record or Record(), evidence.submission
    if finish := record.finished.get(item):
        removed_some = not submission.each_directory and _cause(evidence) is not None
        return removed_some or not (finish.code or finish.signal)
    # A command may empty its directory, notes and all, and then be killed.
    return item not in record.working or any(products.times(evidence.directories[item]))


def _hold_unseen(evidence: Evidence, verdict: Verdict, products: Products) -> None:
    """With no sign of failure, what is missing may only be hidden by a stale view of the disk."""
    has_end = evidence.record is not None and evidence.record.end is not None
    for item, (name, result) in enumerate(zip(evidence.directories, verdict.results)):
        maybe_reached = result == "not reached" and not has_end
        if result in ("lost", "no products") or (maybe_reached and not products.has_all(name)):
            verdict.results[item] = "held"


def _stops_a_job(signal: str) -> bool:
    return signal not in ("", CHECKPOINT)


def _cause(evidence: Evidence) -> Result | None:
    """Why the job was stopped from outside, if it was."""
    record, state = evidence.record, evidence.state
    if evidence.clue == "out of memory" and state not in ("CANCELLED", "TIMEOUT"):
        return evidence.clue
    if state == "CANCELLED" and record and record.end and not record.signal:
        return None  # it had ended by itself, and a controller that lost its state queued it again
    if record and record.signal == "preempted":
        return "preempted"
    if state in _CAUSES:
        return _CAUSES[state]
    if record is None or record.start is None:
        return evidence.clue
    if not _stops_a_job(record.signal):
        # A requeued job's log also tells how its earlier runs were stopped.
        return None if record.restarted and record.end else evidence.clue
    limit = evidence.submission.time_limit
    ran_out = limit is not None and record.changed - record.start.time >= limit
    return evidence.clue or ("time limit" if ran_out else "cancelled")


def _shows_failure(evidence: Evidence, cause: Result | None) -> bool:
    if cause or evidence.void or evidence.state not in ("", "COMPLETED"):
        return True
    if evidence.record is None:
        return evidence.submission.array and not evidence.state  # cancelled while pending
    return evidence.record.end is not None and evidence.record.end.code != 0
