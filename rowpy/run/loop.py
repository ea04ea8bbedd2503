"""`run` on Slurm: poll, and submit what has become ready."""

import time
from itertools import accumulate

from msgspec import structs

from rowpy.planning.jobs import Job, JobKind
from rowpy.planning.plan import Plan, priced, require_known_cost, total_cost
from rowpy.planning.prices import tidy
from rowpy.run.attempts import RunSummary
from rowpy.run.rounds import Rounds
from rowpy.scripts.rendering import Renderer
from rowpy.submit.receipt import Receipt
from rowpy.submit.send import OutcomeError, submit_to_slurm
from rowpy.support.errors import QueueError, SchedulerError, WorkspaceError
from rowpy.support.text import counted

MOST_TROUBLED_ROUNDS = 5
"""In a row. An unreadable queue does not count: outages are long, and waiting costs nothing."""
ROUNDS_AT_THE_CAP = 10
"""How often to try a full queue while nothing changes here. Other projects' jobs may have left."""


class SlurmRun:
    def __init__(self, rounds: Rounds, renderer: Renderer, budget: float | None) -> None:
        self._rounds, self._renderer, self._budget = rounds, renderer, budget
        self._summary = rounds.summary
        self._at_cap: tuple[int, int] | None = None
        """How many jobs were queued and how many ready, when the queue was last found full."""
        self._rounds_at_cap = 0

    def run(self, interval: float) -> RunSummary:
        troubled = 0
        while True:
            try:
                if not self._round():
                    return self._rounds.finish()
                troubled = 0
            except (OutcomeError, QueueError, WorkspaceError) as trouble:
                troubled += not isinstance(trouble, QueueError)
                if troubled > MOST_TROUBLED_ROUNDS:
                    raise
                self._rounds.warn_once(f"{trouble}\nStill trying.")
            time.sleep(interval)

    def _round(self) -> bool:
        """Return whether there is reason for another."""
        ready = self._rounds.next_plan()
        if error := ready.state.activity.queue_error:
            raise QueueError(error)
        jobs = self._affordable(ready)
        if jobs and not self._is_still_full(len(ready.state.activity.live_jobs), len(jobs)):
            self._submit(structs.replace(ready, jobs=jobs))
        elif reason := self._rounds.dead_end():
            self._summary.left_out.append(reason)
            return False
        if jobs or self._rounds.is_waiting():
            return True
        if ready.jobs and self._budget is not None:
            self._summary.left_out.append(
                f"Stopped at the budget of {priced(self._budget, ready.cluster)}, with "
                f"{counted(len(ready.jobs), 'job')} ready."
            )
        return False

    def _is_still_full(self, queued: int, ready: int) -> bool:
        self._rounds_at_cap += 1
        unchanged = queued > 0 and (queued, ready) == self._at_cap
        return unchanged and self._rounds_at_cap < ROUNDS_AT_THE_CAP

    def _affordable(self, plan: Plan) -> list[Job]:
        if self._budget is None:
            return plan.jobs
        require_known_cost(plan.jobs, plan.cluster)
        spent = self._summary.maximum_cost or 0
        totals = accumulate(job.kind.maximum_cost or 0 for job in plan.jobs)
        return [job for job, total in zip(plan.jobs, totals) if tidy(spent + total) <= self._budget]

    def _submit(self, plan: Plan) -> None:
        receipt, self._at_cap = Receipt(), None
        try:
            submit_to_slurm(self._rounds.context, plan, self._renderer, receipt)
        except QueueError:
            raise  # before anything was sent
        except OutcomeError:
            # What sbatch left in doubt may yet be queued, so a budget has to count it.
            self._charge(self._count(plan, receipt))
            raise
        except SchedulerError as refusal:
            self._go_on_after(refusal, plan, self._count(plan, receipt))
            return
        self._count(plan, receipt)
        if receipt.remaining:
            queued = len(plan.state.activity.live_jobs) + len(receipt.jobs)
            self._at_cap, self._rounds_at_cap = (queued, receipt.remaining), 0
            self._rounds.warn_once(
                f"The queue is full ({receipt.limit}). The rest goes in as room appears."
            )

    def _go_on_after(self, refusal: SchedulerError, plan: Plan, unsent: list[Job]) -> None:
        """Slurm will not have one kind of job. Find which, and submit the others."""
        by_kind: dict[JobKind, list[Job]] = {}
        for job in unsent:
            by_kind.setdefault(job.kind, []).append(job)
        if len(by_kind) == 1:
            self._rounds.give_up(unsent, str(refusal))
            self._rounds.warn_once(f"{refusal}\nGoing on without that work.")
            return
        for jobs in by_kind.values():
            self._submit(structs.replace(plan, jobs=jobs))

    def _count(self, plan: Plan, receipt: Receipt) -> list[Job]:
        """Add the jobs that Slurm took to the summary, and return the others."""
        unsent = {(job.kind.action.name, job.directories[0]): job for job in plan.jobs}
        sent = [unsent.pop((job.action, job.directories[0])) for job in receipt.jobs]
        self._summary.jobs += len(sent)
        self._charge(sent)
        return list(unsent.values())

    def _charge(self, jobs: list[Job]) -> None:
        spent, cost = self._summary.maximum_cost, total_cost(jobs)
        total = None if spent is None or cost is None else tidy(spent + cost)
        self._summary.maximum_cost = total
