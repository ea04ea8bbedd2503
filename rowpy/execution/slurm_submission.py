"""Sends a plan to Slurm, so that each job is queued once whatever goes wrong."""

import os
import time
from bisect import bisect_left

from msgspec import structs

from rowpy.execution import recovery
from rowpy.execution.batching import Draft
from rowpy.execution.claiming import Claim, claim
from rowpy.execution.context import Context
from rowpy.execution.identity import new_token
from rowpy.execution.receipt import Receipt
from rowpy.execution.rehearsal import log_folders
from rowpy.ledger.entries import Submission
from rowpy.planning.batches import Batch
from rowpy.planning.plan import Plan
from rowpy.schedulers import replies
from rowpy.schedulers.calls import QUERY_SECONDS, Reply, time_limit
from rowpy.scripts.rendering import Renderer
from rowpy.support import files
from rowpy.support.errors import LedgerError, SchedulerError
from rowpy.support.text import counted

SEARCH_PAUSES = (0, 1, 2)
"""Seconds before each look for a job whose sbatch gave no clear answer."""


class OutcomeError(SchedulerError):
    """sbatch gave no clear answer. Trying again later is safe."""


def submit_to_slurm(
    context: Context, plan: Plan, renderer: Renderer, receipt: Receipt, all_or_none: bool = False
) -> None:
    """`receipt` is filled as jobs are accepted, so it is right after an error too."""
    with claim(context, plan, renderer, all_or_none) as claimed:
        receipt.dropped = claimed.dropped
        sender = _Sender(context, claimed, receipt)
        for batch in claimed.batcher.batches(claimed.jobs):
            sender.send_what_fits(batch)
            context.feedback.progress(
                "Submitting", len(receipt.jobs) + receipt.remaining, len(claimed.jobs)
            )
        receipt.remaining += claimed.batcher.orphans
        context.feedback.progress("Submitting", len(claimed.jobs), len(claimed.jobs))


class _Sender:
    def __init__(self, context: Context, claimed: Claim, receipt: Receipt) -> None:
        self.context, self.claimed, self.receipt = context, claimed, receipt
        self._full: set[tuple[int, str | None]] = set()
        self._notices: set[str] = set()

    def send_what_fits(self, batch: Batch) -> None:
        queue = (id(batch.shape.action), batch.shape.placement.name)
        if queue not in self._full and self._send(batch):
            return
        room = 0 if queue in self._full else self._room_for(batch)
        self._full.add(queue)
        sent = room if room and self._send(batch.first(room)) else 0
        self.receipt.remaining += len(batch.tasks) - sent

    def _send(self, batch: Batch) -> bool:
        """False if the site's cap on queued jobs leaves no room for all of it."""
        context, batcher, ledger = self.context, self.claimed.batcher, self.context.ledger
        draft = batcher.draft(batch, new_token())
        intent, script = draft.submission, batcher.script(draft)
        for folder in log_folders(context.workflow.root, draft):
            os.makedirs(folder, exist_ok=True)
        if script.table:
            files.publish(ledger.table_path(intent.token), script.table.encode())
        ledger.write(intent)
        try:
            self.claimed.lock.confirm()
        except LedgerError:
            ledger.discard(intent.token)
            raise
        reply = context.slurm.submit(batcher.order(draft, script))
        if reply.code and (limit := replies.queue_cap(reply.err)):
            ledger.discard(intent.token)
            self.receipt.limit = limit
            return False
        submission = self._outcome(draft, reply)
        batcher.accepted(submission)
        for index in submission.tasks:
            self.receipt.add(submission, index)
        return True

    def _outcome(self, draft: Draft, reply: Reply) -> Submission:
        context, intent = self.context, draft.submission
        if reply.code == 0 and (answer := replies.parse_job_id(reply.out)):
            if reply.err and reply.err not in self._notices:
                self._notices.add(reply.err)
                context.feedback.warn(reply.err)
            target = context.slurm.remote(answer[1]) if answer[1] else intent.slurm_cluster
            return recovery.confirm(
                context, structs.replace(intent, slurm_cluster=target), answer[0]
            )
        said = reply.err or reply.out.strip()[-500:] or f"exit code {reply.code}"
        refused = bool(reply.code) and replies.is_plain_refusal(reply.err)
        what = f"{counted(len(intent.tasks), 'job')} of '{intent.action}'"
        before = (
            f" The {counted(len(self.receipt.jobs), 'job')} before stay queued."
            if self.receipt.jobs
            else ""
        )
        try:
            for pause in () if refused or reply.code == 127 else SEARCH_PAUSES:
                time.sleep(pause)
                if recovery.job_in_queue(context, intent):
                    break
            submission = recovery.settle(context, intent)
        except SchedulerError as error:
            if not (refused or reply.code == 127):
                raise OutcomeError(
                    f"sbatch gave no clear answer for {what} ({said}), and {error}\n"
                    f"They count as submitted until the queue can be read.{before}"
                ) from None
            context.ledger.void(intent.token)
            context.ledger.discard(intent.token)
            submission = None
        if submission:
            context.feedback.warn(
                f"sbatch gave no job id ({said}), but Slurm has job {submission.job}."
            )
            return submission
        if refused or reply.code == 127:
            raise SchedulerError(
                f"Slurm did not take {what}:\n{said}\nThey were not queued.{before}"
            )
        raise OutcomeError(
            f"sbatch gave no clear answer for {what} ({said}), and they are not in the queue. "
            f"Submit again: should they turn up, they will exit at once.{before}"
        )

    def _room_for(self, batch: Batch) -> int:
        """Slurm refuses an array whole. Trial submissions find the room under any kind of cap."""
        batcher = self.claimed.batcher

        def refused(count: int) -> bool:
            draft = batcher.draft(batch.first(count), new_token(), dry_run=True)
            order = batcher.order(draft, batcher.script(draft))
            reply = self.context.slurm.test(order, time_limit(QUERY_SECONDS))
            return reply.code is None or replies.queue_cap(reply.err) is not None

        counts = range(1, len(batch.tasks))
        return 0 if not counts or refused(1) else bisect_left(counts, True, lo=1, key=refused)
