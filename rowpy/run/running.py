"""`run`: checks the whole way ahead, then keeps submitting until nothing more can progress."""

from collections.abc import Callable

from rowpy.config.actions import Action
from rowpy.planning.plan import PlanOptions, require_known_cost
from rowpy.run.attempts import RunSummary
from rowpy.run.local_run import LocalRun
from rowpy.run.loop import SlurmRun
from rowpy.run.rounds import Rounds, awaited_jobs
from rowpy.schedulers.local.admission import Capacity, require_possible
from rowpy.schedulers.local.machine import this_machine
from rowpy.state.status import State
from rowpy.submit.carry_out import prepare
from rowpy.submit.propose import propose
from rowpy.tracking.context import Context
from rowpy.tracking.reading import Scope


class Run:
    """Making one checks everything and starts nothing, so the user can be asked in between."""

    def __init__(
        self,
        context: Context,
        scope: Scope,
        actions: list[Action],
        *,
        budget: float | None,
        most_jobs: int | None,
        arrays: bool,
    ) -> None:
        self._context, self._scope, self._actions, self._budget = context, scope, actions, budget
        options = PlanOptions(chain=True, keep_going=True, arrays=arrays, local_logs=True)
        self.preview = propose(context, scope, actions, options)
        """Every job that will run if all goes well."""
        self.adopted = [job for job in awaited_jobs(self.preview.state, actions) if job.here]
        """The earlier jobs that it will wait for, and then retry or follow."""
        self._renderer = prepare(context, self.preview)
        if budget is not None:
            require_known_cost(self.preview.jobs, context.cluster)
        self._capacity = None
        if context.cluster.scheduler == "bash":
            wants_gpus = any(action.resources.gpus_per_process for action in actions)
            self._capacity = Capacity(this_machine(wants_gpus), most_jobs)
            for kind in dict.fromkeys(job.kind for job in self.preview.jobs):
                require_possible(self._capacity.machine, kind)

    def go(self, interval: float, watch: Callable[[State], None]) -> RunSummary:
        rounds = Rounds(self._context, self._scope, self._actions, self.preview, watch)
        if self._capacity:
            return LocalRun(rounds, self._renderer, self._capacity).run()
        return SlurmRun(rounds, self._renderer, self._budget).run(interval)
