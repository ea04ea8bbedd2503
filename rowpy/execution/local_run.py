"""`run` on this machine: keep the cores busy with whatever has become ready."""

import time
from collections import deque

from rowpy.execution.batching import Draft
from rowpy.execution.capacity import Capacity, Share
from rowpy.execution.local_jobs import LocalJobs
from rowpy.execution.receipt import Receipt
from rowpy.execution.rounds import Rounds
from rowpy.execution.tally import RunSummary
from rowpy.planning.demand import Demand
from rowpy.scripts.rendering import Renderer

BUSY_TO_LOOKING = 15
"""While jobs are waiting, looking for more takes at most this fraction of the time."""
OTHERS_POLL_SECONDS = 1


class LocalRun:
    def __init__(self, rounds: Rounds, renderer: Renderer, capacity: Capacity) -> None:
        self._rounds, self._capacity = rounds, capacity
        self._local = LocalJobs(rounds.context, renderer)
        self._waiting: dict[tuple[int, Demand], deque[Draft]] = {}
        """Later steps come first, so that a directory's work is finished before more is begun."""
        self._shares: dict[int, Share] = {}
        self._looked_at, self._look_seconds = 0.0, 0.0

    def run(self) -> RunSummary:
        self._rounds.summary.maximum_cost = None
        news = True
        with self._local as local:
            while True:
                if self._should_look(news):
                    news = self._look()
                    if not (news or self._waiting or local.shells or self._rounds.is_waiting()):
                        break
                self._start_what_fits()
                for draft, _ in local.shells.wait(0.05):
                    self._capacity.give_back(self._shares.pop(id(draft)))
                    news = True
        return self._rounds.finish()

    def _should_look(self, news: bool) -> bool:
        since = time.monotonic() - self._looked_at
        pause = self._look_seconds * BUSY_TO_LOOKING
        if not news:
            return since > max(pause, OTHERS_POLL_SECONDS)
        return since > pause or (not self._waiting and self._capacity.has_room)

    def _look(self) -> bool:
        """Return whether the project changed under the plan, so that another look is due."""
        began, receipt = time.monotonic(), Receipt()
        plan = self._rounds.next_plan()
        for shape in {job.shape for job in plan.jobs}:
            self._capacity.require_possible(shape)
        for draft in self._local.claim(plan, receipt) if plan.jobs else ():
            depth = plan.workflow.depths[draft.submission.action]
            self._waiting.setdefault((depth, draft.batch.shape.demand), deque()).append(draft)
        self._waiting = dict(sorted(self._waiting.items(), key=lambda item: -item[0][0]))
        self._looked_at = time.monotonic()
        self._look_seconds = self._looked_at - began
        return receipt.dropped > 0

    def _start_what_fits(self) -> None:
        for key, drafts in list(self._waiting.items()):
            while drafts and (share := self._capacity.take(key[1])):
                draft = drafts.popleft()
                self._shares[id(draft)] = share
                self._local.start(draft, self._capacity.variables(share))
                self._rounds.summary.jobs += 1
            if not drafts:
                del self._waiting[key]
