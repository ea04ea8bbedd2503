"""`run`: checks the whole way ahead, then keeps submitting until nothing more can progress."""

from collections.abc import Callable

from rowpy.config.actions import Action
from rowpy.execution.capacity import Capacity, require_possible
from rowpy.execution.context import Context
from rowpy.execution.local_run import LocalRun
from rowpy.execution.proposing import propose
from rowpy.execution.rounds import Rounds, awaited_jobs
from rowpy.execution.slurm_run import SlurmRun
from rowpy.execution.submitting import prepare
from rowpy.execution.surveying import Scope
from rowpy.execution.tally import RunSummary
from rowpy.planning.plan import Manner, require_known_cost
from rowpy.schedulers.machine import this_machine
from rowpy.selection.status import Survey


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
        manner = Manner(chain=True, keep_going=True, arrays=arrays, local_logs=True)
        self.preview = propose(context, scope, actions, manner)
        """Every job that will run if all goes well."""
        self.adopted = [job for job in awaited_jobs(self.preview.survey, actions) if job.here]
        """The earlier jobs that it will wait for, and then retry or follow."""
        self._renderer = prepare(context, self.preview)
        if budget is not None:
            require_known_cost(self.preview.jobs, context.cluster)
        self._capacity = None
        if context.cluster.scheduler == "bash":
            wants_gpus = any(action.resources.gpus_per_process for action in actions)
            self._capacity = Capacity(this_machine(wants_gpus), most_jobs)
            for shape in dict.fromkeys(job.shape for job in self.preview.jobs):
                require_possible(self._capacity.machine, shape)

    def go(self, interval: float, watch: Callable[[Survey], None]) -> RunSummary:
        rounds = Rounds(self._context, self._scope, self._actions, self.preview, watch)
        if self._capacity:
            return LocalRun(rounds, self._renderer, self._capacity).run()
        return SlurmRun(rounds, self._renderer, self._budget).run(interval)
