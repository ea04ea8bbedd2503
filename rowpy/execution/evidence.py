"""Gathers what the queue, the records, accounting and the logs say about the open jobs.

The order matters. Whether a job lives is asked first, and its record is read afterwards, so the
record of a job that is known to be gone is complete.
"""

import os
import time
from collections.abc import Collection

from rowpy.execution.context import Context
from rowpy.execution.identity import Sightings
from rowpy.ledger.entries import Submission
from rowpy.ledger.records import Record, read_record
from rowpy.ledger.row_jobs import ROW_TOKEN, user_name
from rowpy.ledger.store import Snapshot
from rowpy.schedulers.logs import cause_in, log_path
from rowpy.selection.verdicts import Evidence
from rowpy.support import files, processes
from rowpy.support.errors import SchedulerError


def is_here(context: Context, submission: Submission) -> bool:
    if submission.scheduler == "bash":
        return submission.host == processes.this_host()
    return context.cluster.scheduler == "slurm" and submission.cluster == context.cluster.name


def is_gone_locally(submission: Submission, record: Record | None, owner_lives: bool) -> bool:
    if record is None or record.start is None:
        return not owner_lives
    return record.end is not None or not processes.session_is_alive(
        record.start.pid, record.start.time
    )


class Gatherer:
    def __init__(self, context: Context, submissions: list[Submission]) -> None:
        """Asks the queue, once for each Slurm cluster that has jobs."""
        self._context = context
        self.queue_error: str | None = None
        self.queues: dict[str | None, Sightings] = {}
        self._asked: set[tuple[str, str | None]] = set()
        self._live_owners = {
            s.token for s in submissions if s.scheduler == "bash" and self._owner_lives(s)
        }
        on_slurm = [s for s in submissions if s.scheduler == "slurm" and is_here(context, s)]
        for target in {submission.slurm_cluster for submission in on_slurm}:
            there = [s for s in on_slurm if s.slurm_cluster == target]
            users = {s.user for s in there}
            if any(s.token == ROW_TOKEN for s in there):  # row does not say whose they are
                users.add(user_name(os.getuid()))
            try:
                self.queues[target] = Sightings(
                    context.slurm.queue(users, target), context.workflow.root
                )
            except SchedulerError as error:
                self.queue_error = str(error)
            else:
                self._asked.update((s.token, s.job) for s in there if s.job)
        self._known = {s.token for s in submissions}

    def gather(
        self, snapshot: Snapshot, submissions: list[Submission], only: Collection[str] | None
    ) -> list[Evidence]:
        """For each unsettled job that has any of the directories in `only`."""
        ledger, found = self._context.ledger, []
        recorded = set(files.names_in(ledger.records_folder))
        for submission in submissions:
            token, entries = submission.token, {}
            asked = (token, submission.job) in self._asked
            if asked:
                entries = self.queues[submission.slurm_cluster].by_task(submission)
            for index, directories in submission.tasks.items():
                entry = entries.get(index)
                requeued = entry is not None and entry.live and entry.state != "COMPLETING"
                void = snapshot.is_void(token, index)
                if snapshot.is_settled(token, index) and (void or not requeued):
                    continue
                if only is not None and not any(name in only for name in directories):
                    continue
                evidence = Evidence(submission, index, True, None, entry, void=void)
                if f"{token}.{index}.jsonl" in recorded:
                    evidence.record = read_record(ledger.record_path(token, index))
                evidence.live = self._lives(evidence, asked)
                found.append(evidence)
        self._ask_why(
            [
                e
                for e in found
                if not e.live and (e.submission.token, e.submission.job) in self._asked
            ]
        )
        return found

    def _owner_lives(self, submission: Submission) -> bool:
        ours = submission.pid == os.getpid() or processes.is_alive(submission.pid, submission.time)
        return ours or not is_here(self._context, submission)

    def _lives(self, evidence: Evidence, asked: bool) -> bool:
        submission, record = evidence.submission, evidence.record
        if evidence.void and record is None and submission.job:
            return False
        if not is_here(self._context, submission):
            return _may_live_elsewhere(submission, record)
        if submission.scheduler == "bash":
            owner_lives = (
                submission.token in self._live_owners or submission.token not in self._known
            )
            if not is_gone_locally(submission, record, owner_lives):
                return True
            if record is not None and record.end is None:  # it may have ended since it was read
                path = self._context.ledger.record_path(submission.token, evidence.index)
                evidence.record = read_record(path)
            return False
        if evidence.entry is not None or not asked:
            return evidence.entry is None or evidence.entry.live
        if submission.user != user_name(os.getuid()) and self._context.slurm.hides_other_users():
            return _may_live_elsewhere(submission, record)
        return False

    def _ask_why(self, ended: list[Evidence]) -> None:
        """Add accounting's word on the jobs that the queue forgot, and clues to any failure."""
        ended = [e for e in ended if e.submission.token != ROW_TOKEN]
        for target in {e.submission.slurm_cluster for e in ended}:
            there = [e for e in ended if e.submission.slurm_cluster == target]
            self._add_accounting([e for e in there if e.entry is None], target, steps=False)
            troubled = [e for e in there if e.record and e.record.start and not e.ended_cleanly]
            for evidence in troubled:
                self._add_log_clue(evidence)
            unexplained = [e for e in troubled if e.clue is None and e.state == "FAILED"]
            self._add_accounting(unexplained, target, steps=True)

    def _add_accounting(self, jobs: list[Evidence], target: str | None, steps: bool) -> None:
        if not jobs:
            return
        submissions = {e.submission.token: e.submission for e in jobs}
        since = min(s.time for s in submissions.values())
        ids = {str(s.job) for s in submissions.values()}
        usages = self._context.slurm.accounting(ids, since, target, steps)
        # The queue decides what lives. Accounting can lag, and then has nothing to add.
        ended = (u.entry for u in usages if not u.step and not u.entry.live)
        sightings = Sightings(ended, self._context.workflow.root)
        entries = {token: sightings.by_task(s) for token, s in submissions.items()}
        starved = {(u.entry.job, u.entry.index) for u in usages if u.entry.state == "OUT_OF_MEMORY"}
        for evidence in jobs:
            entry = entries[evidence.submission.token].get(evidence.index)
            evidence.entry = evidence.entry or entry
            if steps and entry and (entry.job, entry.index) in starved:
                evidence.clue = "out of memory"

    def _add_log_clue(self, evidence: Evidence) -> None:
        start = evidence.record.start if evidence.record else None
        submission = evidence.submission
        path = log_path(submission, evidence.index, start, submission.error_log)
        if path and start:
            log = files.tail(os.path.join(self._context.workflow.root, path))
            evidence.clue = cause_in(log, start.unique_id)


def _may_live_elsewhere(submission: Submission, record: Record | None) -> bool:
    if record is None or record.start is None:
        return True
    # Slurm rounds the limit up to minutes, and is a little late to enforce it.
    deadline = record.start.time + submission.request.seconds + 180
    return record.end is None and (submission.scheduler == "bash" or time.time() < deadline)
