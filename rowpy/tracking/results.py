"""Turns the facts about each open job into its result."""

import time
from zlib import crc32

from msgspec import structs

from rowpy.config.actions import Action, Retry
from rowpy.config.workflow import Workflow
from rowpy.ledger.entries import NOT_FAILURES, JobResult, Request, Submission
from rowpy.ledger.records import Event
from rowpy.state.activity import OpenJob
from rowpy.state.outcomes import JobFacts, Outcome, outcome_of
from rowpy.support import files
from rowpy.tracking.context import Context
from rowpy.workspace.notes import Notes
from rowpy.workspace.products import ProductFinder

LATE_ACCOUNTING_SECONDS = 600
"""How long a failure with no word from the scheduler stays open, in case accounting explains it."""
TICKS_PER_SECOND = 100
LONGEST_LINE = 200
_DEFAULT_GRACE = Retry().grace


class Disk(ProductFinder):
    """The products of one submission, and their notes."""

    def __init__(self, workspace: str, products: list[str]) -> None:
        super().__init__(workspace, products)
        self.noted_at = Notes(workspace, products).written_at


class Results:
    def __init__(self, context: Context) -> None:
        self._context, self._now = context, time.time()
        self._graces = {a.name: a.retry.grace for a in reversed(context.workflow.actions)}
        self._disks: dict[str, Disk] = {}
        self._names: dict[str, str] = {}

    def job(self, facts: JobFacts) -> OpenJob:
        submission, record = facts.submission, facts.record
        scheduler, outcome = (
            self._context.scheduler_named(submission.scheduler),
            self._outcome(facts),
        )
        start, end = (record.start, record.end) if record else (None, None)
        earlier = submission.attempts
        attempts = {name: earlier[name] for name in facts.directories if name in earlier}
        measured = end is not None and end.cpu_ticks >= 0 and not submission.in_steps
        log = (
            scheduler.tracker.log_path(submission, facts.index, start)
            if start or not facts.live
            else None
        )
        result = JobResult(
            token=submission.token,
            index=facts.index,
            sequence=submission.sequence,
            cluster=submission.cluster,
            job=submission.job_id(facts.index),
            action=self._action(submission),
            request=_with_default_memory(submission.request, start),
            directories=facts.directories,
            results=outcome.results,
            submitted=submission.time,
            codes=outcome.codes,
            attempts=attempts,
            started=start.time if start else None,
            ended=None if facts.live else facts.end_time,
            cpu_seconds=end.cpu_ticks / TICKS_PER_SECOND if end and measured else None,
            log=log,
            slurm_cluster=submission.slurm_cluster,
            cause=outcome.cause,
            lines=self._failed_lines(facts, outcome),
            unnoted=outcome.unnoted if submission.notes and submission.products else None,
        )
        here = scheduler.tracker.reaches(submission)
        queued = here and facts.live and facts.state is not None and submission.job is not None
        return OpenJob(
            result,
            facts.live,
            here,
            facts.state,
            facts,
            can_be_followed=queued and submission.notes and scheduler.has_dependencies,
            is_final=not (facts.live or "held" in outcome.results) and self._is_final(facts),
            spared=outcome.spared,
        )

    def _is_final(self, facts: JobFacts) -> bool:
        submission, record = facts.submission, facts.record
        if facts.void or not self._context.scheduler_named(submission.scheduler).runs_elsewhere:
            return True
        age = self._now - facts.end_time
        ran = record is not None or facts.ending == "exit code"
        if ran and not (record and record.end) and age < self._grace(submission):
            return False  # the last lines of its record may still be on their way
        explained = facts.ended_cleanly or facts.state or facts.hidden_cause
        return bool(explained) or age > LATE_ACCOUNTING_SECONDS

    def _action(self, submission: Submission) -> str:
        if submission.token not in self._names:
            self._names[submission.token] = _name_today(self._context.workflow, submission)
        return self._names[submission.token]

    def _grace(self, submission: Submission) -> int:
        if not self._context.scheduler_named(submission.scheduler).runs_elsewhere:
            return 0
        return self._graces.get(self._action(submission), _DEFAULT_GRACE)

    def _outcome(self, facts: JobFacts) -> Outcome:
        submission = facts.submission
        if submission.token not in self._disks:
            folder = self._context.workflow.workspace_folder
            self._disks[submission.token] = Disk(folder, submission.products)
        return outcome_of(facts, self._disks[submission.token], self._grace(submission), self._now)

    def _failed_lines(self, facts: JobFacts, outcome: Outcome) -> dict[str, str]:
        submission, record, said = facts.submission, facts.record, dict[int | str, str]()

        def read(part: int | str) -> str:
            if part not in said:
                path = self._context.ledger.failure_path(submission.token, facts.index, part)
                said[part] = files.tail(path)
            return said[part]

        def line(item: int) -> str:
            if record is None:
                return f"the project was moved from {submission.root}" if facts.moved else ""
            if item in record.unwritable:
                return "the directory cannot be written"
            if finish := record.finished.get(item):
                return read(finish.items[0]) if outcome.results[item] == "exit code" else ""
            return f"setup: {read('setup')}" if read("setup") else ""

        failed = (item for item, result in enumerate(outcome.results) if result not in NOT_FAILURES)
        lines = {facts.directories[item]: line(item).partition("\n")[0] for item in failed}
        return {name: t.removesuffix(": ")[:LONGEST_LINE] for name, t in lines.items() if t}


def command_checksum(action: Action) -> int:
    return crc32(action.command.encode())


def _name_today(workflow: Workflow, submission: Submission) -> str:
    """An action may be renamed while it has jobs. What it makes, or else its command, stays."""

    def likeness(action: Action) -> tuple[bool, bool, bool, bool]:
        products, same_name = set(action.product_paths), action.name == submission.action
        if submission.products or products:
            related = not products.isdisjoint(submission.products)
        else:
            related = same_name or command_checksum(action) == submission.command
        return related, same_name, products == set(submission.products), related or same_name

    best = max(workflow.actions, key=likeness, default=None)
    return best.name if best and likeness(best)[-1] else submission.action


def _with_default_memory(request: Request, start: Event | None) -> Request:
    """A job that asked for no memory records what the site gave it."""
    if request.memory_mb or start is None or not start.memory_per_cpu_mb:
        return request
    total = start.memory_per_cpu_mb * request.cpus
    return structs.replace(request, memory_mb=total // (request.gpus or request.cpus or 1))
