"""Sends a plan to Slurm, so that each job is queued once whatever goes wrong."""

import os
import time
from bisect import bisect_left
from contextlib import suppress
from functools import cache

from msgspec import structs

from rowpy.ledger.entries import Submission
from rowpy.planning.batches import Batch
from rowpy.planning.plan import Plan
from rowpy.planning.user_options import users_options
from rowpy.schedulers.calls import NOT_RUN, QUERY_SECONDS, Reply, time_limit
from rowpy.schedulers.slurm import environment, replies
from rowpy.schedulers.slurm.client import Order
from rowpy.schedulers.slurm.identity import new_token
from rowpy.scripts.rendering import Renderer
from rowpy.submit.claim import Claim, claim
from rowpy.submit.dry_run import log_folders
from rowpy.submit.receipt import Receipt
from rowpy.support.errors import LedgerError, SchedulerError
from rowpy.support.text import counted
from rowpy.tracking import recover as recovery
from rowpy.tracking.context import Context

SEARCH_PAUSES = (1, 2)
"""Seconds between the looks for a job whose sbatch gave no clear answer."""


class OutcomeError(SchedulerError):
    """sbatch gave no clear answer. Trying again later is safe."""


def submit_to_slurm(
    context: Context, plan: Plan, renderer: Renderer, receipt: Receipt, all_or_none: bool = False
) -> None:
    """`receipt` is filled as jobs are accepted, so it is right after an error too."""
    with claim(context, plan, renderer, all_or_none) as claimed:
        receipt.dropped = claimed.dropped
        recovery.cancel_void_jobs(context)
        sender = _Sender(context, claimed, receipt)
        for batch in claimed.batcher.batches(claimed.jobs):
            try:
                sender.send_what_fits(batch)
            except KeyboardInterrupt:
                context.feedback.warn("Some jobs may be queued. It is safe to submit again.")
                raise
            done = len(receipt.jobs) + receipt.remaining
            context.feedback.progress("Submitting", done, len(claimed.jobs))
        receipt.remaining += claimed.batcher.orphans
        context.feedback.progress("Submitting", len(claimed.jobs), len(claimed.jobs))


class _Sender:
    def __init__(self, context: Context, claimed: Claim, receipt: Receipt) -> None:
        self.context, self.claimed, self.receipt = context, claimed, receipt
        self._full: set[tuple[int, str | None]] = set()
        self._warn_once = cache(context.feedback.warn)

    def send_what_fits(self, batch: Batch) -> None:
        queue = (id(batch.kind.action), batch.kind.placement.name)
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
        script = batcher.script(draft)
        order = batcher.order(draft, script)
        custom_time = "time" in {
            *users_options(context.cluster, batch.kind.action),
            *script.changed,
        }
        intent = structs.replace(draft.submission, custom_time=custom_time)
        for folder in log_folders(context.workflow.root, draft):
            os.makedirs(folder, exist_ok=True)
        try:
            ledger.write(intent, script.table)
            self.claimed.lock.confirm()
        except LedgerError:
            with suppress(OSError):
                ledger.discard(intent.token)
            raise
        reply = context.slurm.submit(order)
        self.claimed.lock.confirm()  # whoever took the lock over has settled the intent
        if reply.code and (limit := replies.queue_cap(reply.err)):
            ledger.discard(intent.token)
            self.receipt.limit = limit
            return False
        submission = self._outcome(intent, order, reply)
        batcher.accepted(submission)
        for index in submission.tasks:
            self.receipt.add(submission, index)
        batcher.narrow_dependencies(batch, submission)
        return True

    def _outcome(self, intent: Submission, order: Order, reply: Reply) -> Submission:
        err, out = (environment.without_values(t, order.options) for t in (reply.err, reply.out))
        if reply.code == 0 and (answer := replies.parse_job_id(reply.out)):
            return self._accepted(intent, *answer, notice=err)
        said = err or out.strip()[-500:] or f"exit code {reply.code}"
        if reply.code == NOT_RUN or (reply.code and replies.is_plain_refusal(reply.err)):
            submission = self._after_refusal(intent, said)
        else:
            submission = self._after_unclear_answer(intent, said)
        self._warn_once(f"sbatch gave no clear answer ({said}), but Slurm has the job.")
        return submission

    def _accepted(
        self, intent: Submission, job: str, cluster: str | None, notice: str
    ) -> Submission:
        if cluster:
            intent = structs.replace(intent, slurm_cluster=self.context.slurm.remote(cluster))
        submission = recovery.confirm(self.context, intent, job)
        if notice:
            self._warn_once(notice)
        return submission

    def _after_refusal(self, intent: Submission, said: str) -> Submission:
        """A site's wrapper can fail after the real sbatch has succeeded, so look anyway."""
        try:
            if submission := recovery.settle(self.context, intent):
                return submission
        except SchedulerError:
            self.context.ledger.void(intent.token)
            self.context.ledger.discard(intent.token)
        raise SchedulerError(f"Slurm did not take {_jobs_of(intent)}:\n{said}{self._so_far()}")

    def _after_unclear_answer(self, intent: Submission, said: str) -> Submission:
        unclear = f"sbatch gave no clear answer for {_jobs_of(intent)} ({said})"
        try:
            for pause in SEARCH_PAUSES:
                if job := recovery.job_in_queue(self.context, intent):
                    return recovery.confirm(self.context, intent, job)
                time.sleep(pause)
            if submission := recovery.settle(self.context, intent):
                return submission
        except SchedulerError as error:
            raise OutcomeError(
                f"{unclear}, and {error}\n"
                f"That work counts as submitted until the queue can be read.{self._so_far()}"
            ) from None
        raise OutcomeError(
            f"{unclear}, and the queue does not have that work. Submit again: a job that turns "
            f"up late will exit at once.{self._so_far()}"
        )

    def _so_far(self) -> str:
        count = len(self.receipt.jobs)
        return f"\nBefore that, Slurm took {counted(count, 'job')}." if count else ""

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


def _jobs_of(submission: Submission) -> str:
    return f"{counted(len(submission.tasks), 'job')} of '{submission.action}'"
