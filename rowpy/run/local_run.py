"""`run` on this machine: keep the cores busy with whatever has become ready."""

import time
from collections import deque

from rowpy.ledger.entries import Request
from rowpy.run.attempts import RunSummary
from rowpy.run.rounds import Rounds
from rowpy.schedulers.local.admission import Capacity, Share, require_possible
from rowpy.scripts.rendering import Renderer
from rowpy.submit.local_jobs import LocalJobs
from rowpy.submit.orders import Draft
from rowpy.submit.receipt import Receipt
from rowpy.support.errors import PlanError, WorkspaceError

BUSY_TO_LOOKING = 15
"""While jobs are waiting, looking for more takes at most one part in so many of the time."""
QUIET_LOOK_SECONDS = 1
"""How often to look while no job ends. A job of several directories frees them one by one."""


class LocalRun:
    def __init__(self, rounds: Rounds, renderer: Renderer, capacity: Capacity) -> None:
        self._rounds, self._capacity = rounds, capacity
        self._local = LocalJobs(rounds.context, renderer)
        self._waiting: dict[tuple[int, Request], deque[Draft]] = {}
        """By step and size."""
        self._shares: dict[int, Share] = {}
        self._looked_at, self._look_seconds = 0.0, 0.0

    def run(self) -> RunSummary:
        self._rounds.summary.maximum_cost = None
        news = True
        with self._local as local:
            while True:
                if self._should_look(news):
                    news = self._look()
                    if not (news or self._has_jobs or self._rounds.is_waiting()):
                        break
                self._start_what_fits()
                for draft, _ in local.wait(0.05):
                    self._capacity.give_back(self._shares.pop(id(draft)))
                    news = True
        return self._rounds.finish()

    @property
    def _has_jobs(self) -> bool:
        return bool(self._waiting or self._local.shells)

    def _should_look(self, news: bool) -> bool:
        since = time.monotonic() - self._looked_at
        pause = self._look_seconds * BUSY_TO_LOOKING
        if not news:
            return since > max(pause, QUIET_LOOK_SECONDS)
        return since > pause or (not self._waiting and self._capacity.has_room)

    def _look(self) -> bool:
        """Return whether the project changed under the plan, so that another look is due."""
        began, receipt = time.monotonic(), Receipt()
        try:
            self._claim_what_is_ready(receipt)
        except (WorkspaceError, PlanError) as trouble:
            # It may pass, as when a job is half-way through writing a value file.
            if not self._has_jobs:
                raise
            self._rounds.warn_once(f"{trouble}\nThe jobs that are under way go on.")
        self._looked_at = time.monotonic()
        self._look_seconds = self._looked_at - began
        return receipt.dropped > 0

    def _claim_what_is_ready(self, receipt: Receipt) -> None:
        plan = self._rounds.next_plan()
        if not self._has_jobs:
            self._local.require_all_started(plan.state)
        for kind in {job.kind for job in plan.jobs}:
            require_possible(self._capacity.machine, kind)
        for draft in self._local.claim(plan, receipt) if plan.jobs else ():
            step = plan.workflow.depths[draft.submission.action]
            self._waiting.setdefault((step, draft.submission.request), deque()).append(draft)

    def _start_what_fits(self) -> None:
        # Later steps come first, so that a directory's work is finished before more is begun.
        for step, request in sorted(self._waiting, key=lambda key: -key[0]):
            drafts = self._waiting[step, request]
            while drafts and (share := self._reserve(drafts[0], request)):
                draft = drafts.popleft()
                self._shares[id(draft)] = share
                variables = self._capacity.variables(draft.batch.kind, share)
                self._local.start(draft, self._local.open(draft, variables))
                self._rounds.summary.jobs += 1
            if not drafts:
                del self._waiting[step, request]

    def _reserve(self, draft: Draft, request: Request) -> Share | None:
        """Take a share only if it is still free after the other runs can see that it is taken."""
        capacity, reservations = self._capacity, self._local.reservations
        capacity.leave_room_for(reservations.of_others())
        if share := capacity.find(request):
            reservations.add(draft.key, share)
            capacity.leave_room_for(reservations.of_others())
            if capacity.find(request) == share:
                capacity.take(share)
                return share
            reservations.remove(draft.key)
        return None
