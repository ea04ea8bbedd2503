"""Decides what a job did to each of its directories."""

from typing import Protocol

from msgspec import Struct

from rowpy.ledger.entries import NOT_FAILURES, Result, Submission
from rowpy.ledger.records import Event, Record
from rowpy.selection.queue import QueueEntry

LAST_MINUTE = 60
CHECKPOINT = "checkpoint"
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
    def last_written(self, directory: str) -> float: ...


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


def judge(evidence: Evidence, products: Products, grace: int, now: float) -> Verdict:
    verdict = Verdict(["held" if evidence.live else "not reached"] * len(evidence.directories), {})
    if evidence.submission.scheduler == "bash":
        grace = 0
    if evidence.live:
        _judge_live(evidence, verdict, products, now - grace)
    else:
        _judge_ended(evidence, verdict, products, now < evidence.end_time + grace)
    return verdict


def _judge_live(
    evidence: Evidence, verdict: Verdict, products: Products, visible_by: float
) -> None:
    submission = evidence.submission
    if (
        not evidence.record
        or submission.whole
        or submission.repeats
        or not submission.each_directory
    ):
        return
    for item, finish in evidence.record.finished.items():
        if item < len(verdict.results) and not _was_killed(finish):
            _take_finish(evidence, verdict, products, item, finish)
            if verdict.results[item] == "no products" and finish.time > visible_by:
                verdict.results[item] = "held"


def _judge_ended(evidence: Evidence, verdict: Verdict, products: Products, in_grace: bool) -> None:
    record, results = evidence.record or Record(), verdict.results
    items = range(len(results))
    cause = _cause(evidence)
    for item in items:
        finish = record.finished.get(item)
        if finish is not None:
            _take_finish(evidence, verdict, products, item, finish)
        elif item in record.skipped:
            results[item] = "skipped"
        elif record.end is None and evidence.state == "COMPLETED" and not evidence.void:
            _take_finish(evidence, verdict, products, item, Event("finish", 0))
    stopped = [i for i in items if i in record.working and results[i] == "not reached"]
    stopped += [i for i in items if i in record.finished and _was_killed(record.finished[i])]
    if cause == "out of memory" and not stopped:
        # Only the command or a step was killed, and the job went on.
        failed = [i for i in items if results[i] == "exit code"]
        stopped = [i for i in failed if record.finished[i].code > 128] or failed
    if cause and not stopped and record.finished:
        # Slurm's word outranks the record: some programs exit 0 when they are told to stop.
        last = next(reversed(record.finished.values()))
        stopped = [i for i in last.items if i in items]
    for item in stopped:
        results[item] = cause or ("exit code" if evidence.state == "FAILED" else "lost")
    if not (record.working or record.finished):
        _judge_unstarted(evidence, verdict, cause)
    if not evidence.submission.each_directory:
        _spare_finished_products(evidence, verdict, products)
    failure = next((result for result in results if result not in NOT_FAILURES), None)
    if failure and evidence.submission.whole:
        results[:] = [result if result not in NOT_FAILURES else failure for result in results]
    if in_grace and not _shows_failure(evidence, cause):
        for item, name in enumerate(evidence.directories):
            unseen = results[item] == "not reached" and record.end is None
            if results[item] in ("lost", "no products") or (unseen and not products.has_all(name)):
                results[item] = "held"


def _take_finish(
    evidence: Evidence, verdict: Verdict, products: Products, item: int, finish: Event
) -> None:
    name = evidence.directories[item]
    if finish.code:
        verdict.results[item] = "checkpoint" if finish.signal == CHECKPOINT else "exit code"
        verdict.codes[name] = finish.code
    else:
        verdict.results[item] = "succeeded" if products.has_all(name) else "no products"


def _judge_unstarted(evidence: Evidence, verdict: Verdict, cause: Result | None) -> None:
    """No command is known to have begun."""
    record = evidence.record
    code = record.end.code if record and record.end else None
    ran_unseen = record is None and evidence.entry and evidence.entry.seconds_used > LAST_MINUTE
    if cause and (ran_unseen or cause == "out of memory"):
        result = cause
    elif evidence.state == "BOOT_FAIL" or (not cause and (code or evidence.state == "FAILED")):
        result = "could not start"
    else:
        return
    verdict.results[:] = [old if old == "skipped" else result for old in verdict.results]
    if code:
        verdict.codes.update(dict.fromkeys(evidence.directories, code))


def _spare_finished_products(evidence: Evidence, verdict: Verdict, products: Products) -> None:
    """A {directories} command hides where it failed, so its products have to tell."""
    results, names = verdict.results, evidence.directories
    failed = [i for i, result in enumerate(results) if result not in NOT_FAILURES]
    if (
        not evidence.submission.products
        or evidence.submission.whole
        or "could not start" in results
    ):
        return
    complete = [i for i in failed if products.has_all(names[i])]
    if any(
        results[i] != "exit code" or not 0 < verdict.codes.get(names[i], 0) <= 128 for i in failed
    ):
        written = {i: products.last_written(names[i]) for i in complete}
        end = max([evidence.end_time, *written.values()])
        complete = [i for i in complete if written[i] < end - LAST_MINUTE]
    for item in complete:
        results[item] = "succeeded"
        verdict.codes.pop(names[item], None)


def _was_killed(finish: Event) -> bool:
    return finish.signal not in ("", CHECKPOINT)


def _cause(evidence: Evidence) -> Result | None:
    """Why the job was stopped from outside, if it was."""
    signalled = evidence.record is not None and evidence.record.signal not in ("", CHECKPOINT)
    by_state = _CAUSES.get(evidence.state)
    if evidence.clue == "out of memory" and evidence.state not in ("CANCELLED", "TIMEOUT"):
        return evidence.clue
    return by_state or evidence.clue or ("cancelled" if signalled else None)


def _shows_failure(evidence: Evidence, cause: Result | None) -> bool:
    """Without such a sign, missing products may only be hidden by a stale view of the disk."""
    if cause or evidence.void or evidence.state not in ("", "COMPLETED"):
        return True
    if evidence.record is None:
        return evidence.submission.array and not evidence.state  # cancelled while pending
    return evidence.record.end is not None and evidence.record.end.code != 0
