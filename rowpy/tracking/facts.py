"""Gathers what the queue, the records, accounting and the logs say about the open jobs.

The order matters. Whether a job lives is asked first, and its record is read afterwards, so the
record of a job that is known to be gone is complete.
"""

import os
import time
from collections.abc import Collection

from msgspec import structs

from rowpy.ledger.entries import Submission
from rowpy.ledger.records import Record, read_record
from rowpy.ledger.row_jobs import ROW_TOKEN, user_name
from rowpy.ledger.store import Snapshot
from rowpy.schedulers.slurm.causes import add_accounting, add_hidden_causes, add_missing_log_folders
from rowpy.schedulers.slurm.identity import JobList
from rowpy.state.outcomes import JobFacts
from rowpy.support import files, processes
from rowpy.support.errors import SchedulerError
from rowpy.tracking.context import Context

OVERRUN_SECONDS = 60
"""Slurm checks time limits twice a minute, and then gives a job half a minute to stop."""


def is_here(context: Context, submission: Submission) -> bool:
    if submission.scheduler == "bash":
        return submission.host == processes.this_host()
    return context.cluster.scheduler == "slurm" and submission.cluster == context.cluster.name


class FactFinder:
    def __init__(self, context: Context, submissions: list[Submission]) -> None:
        """Asks the queue, once for each Slurm cluster that has jobs."""
        self._context = context
        self.queue_error: str | None = None
        self._queues: dict[str | None, JobList] = {}
        self._asked: set[tuple[str, str | None]] = set()
        """The tokens and ids that the queue has answered for."""
        self._me = user_name(os.getuid())
        here = [submission for submission in submissions if is_here(context, submission)]
        self._ownerless = {s.token for s in here if s.scheduler == "bash" and not _owner_lives(s)}
        on_slurm = [submission for submission in here if submission.scheduler == "slurm"]
        for target in {submission.slurm_cluster for submission in on_slurm}:
            self._ask_queue([s for s in on_slurm if s.slurm_cluster == target], target)

    def gather(
        self, snapshot: Snapshot, submissions: list[Submission], only: Collection[str] | None
    ) -> list[JobFacts]:
        """For each unsettled job that has any of the directories in `only`."""
        recorded = set(files.names_in(self._context.ledger.records_folder))
        submissions = [self._identified(submission) for submission in submissions]
        found = [e for s in submissions for e in self._jobs_of(s, snapshot, recorded, only)]
        ended = [e for e in found if not e.live and _leaves_clues(e.submission)]
        for target in {facts.submission.slurm_cluster for facts in ended}:
            there = [e for e in ended if e.submission.slurm_cluster == target]
            forgotten = [e for e in there if e.entry is None and self._was_asked(e.submission)]
            add_accounting(self._context, forgotten, target)
            add_missing_log_folders(self._context, forgotten)
            add_hidden_causes(self._context, there, target)
        return found

    def _ask_queue(self, submissions: list[Submission], target: str | None) -> None:
        from_row = any(s.token == ROW_TOKEN for s in submissions)  # row does not say whose they are
        users = None if from_row else {submission.user for submission in submissions}
        try:
            entries = self._context.slurm.queue(users, target)
        except SchedulerError as error:
            self.queue_error = str(error)
        else:
            self._queues[target] = JobList(entries, self._context.workflow.root)
            self._asked.update((s.token, s.job) for s in submissions if s.job)

    def _identified(self, submission: Submission) -> Submission:
        """An intent's job shows by its token, even while its id cannot be written down."""
        queue = self._queues.get(submission.slurm_cluster)
        if submission.job or queue is None or not (rows := queue.of(submission)):
            return submission
        self._asked.add((submission.token, rows[0].job))
        return structs.replace(submission, job=rows[0].job)

    def _was_asked(self, submission: Submission) -> bool:
        return (submission.token, submission.job) in self._asked

    def _jobs_of(
        self,
        submission: Submission,
        snapshot: Snapshot,
        recorded: set[str],
        only: Collection[str] | None,
    ) -> list[JobFacts]:
        token, entries, found = submission.token, {}, []
        if self._was_asked(submission):
            entries = self._queues[submission.slurm_cluster].by_task(submission)
        here = is_here(self._context, submission)
        moved = here and _was_moved(self._context, submission)
        for index, directories in submission.tasks.items():
            entry, void = entries.get(index), snapshot.is_void(token, index)
            if snapshot.is_settled(token, index):
                requeued = entry is not None and entry.live and entry.state != "COMPLETING"
                if void or not requeued:
                    continue
            if only is not None and not any(name in only for name in directories):
                continue
            facts = JobFacts(submission, index, True, None, entry, void=void, moved=moved)
            # Just after a job has ended, the listing of the records may be out of date.
            if f"{token}.{index}.jsonl" in recorded or (entry and not entry.live):
                self._read_record(facts)
            facts.live = self._lives(facts, here)
            found.append(facts)
        return found

    def _read_record(self, facts: JobFacts) -> None:
        path = self._context.ledger.record_path(facts.submission.token, facts.index)
        facts.record = read_record(path)

    def _lives(self, facts: JobFacts, here: bool) -> bool:
        submission, record = facts.submission, facts.record
        unstarted = record is None and facts.state in ("", "PENDING")
        if facts.void and unstarted and submission.job:
            return False
        if facts.entry is not None:
            return facts.entry.live
        if not here:
            return _may_live_unseen(submission, record)
        if submission.scheduler == "bash":
            return self._lives_locally(facts)
        if not self._was_asked(submission):
            return True
        hidden = submission.user != self._me and self._context.slurm.hides_other_users()
        return hidden and _may_live_unseen(submission, record)

    def _lives_locally(self, facts: JobFacts) -> bool:
        record = facts.record
        if record is None or record.start is None:
            return facts.submission.token not in self._ownerless
        if record.end is None or record.working:  # a command can outlive a shell that was killed
            if processes.session_is_alive(record.start.pid, record.start.time):
                return True
            self._read_record(facts)  # it may have ended since that was read
        return False


def _was_moved(context: Context, submission: Submission) -> bool:
    """A copy is not moved: its jobs go on in the original."""
    root, stored = context.workflow.root, context.ledger.submission_path(submission.token)
    if submission.root in ("", root):
        return False
    return not os.path.exists(os.path.join(submission.root, os.path.relpath(stored, root)))


def _leaves_clues(submission: Submission) -> bool:
    return submission.scheduler == "slurm" and submission.token != ROW_TOKEN


def _owner_lives(submission: Submission) -> bool:
    return submission.pid == os.getpid() or processes.is_alive(submission.pid, submission.time)


def _may_live_unseen(submission: Submission, record: Record | None) -> bool:
    """For a job that no queue or process table here can show."""
    if record is None or record.start is None:
        return True
    limit = submission.time_limit
    overdue = limit is not None and time.time() > record.start.time + limit + OVERRUN_SECONDS
    return record.end is None and not overdue
