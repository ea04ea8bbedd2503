"""The part of `run` that is the same everywhere: look, then plan whatever has become ready."""

from collections.abc import Callable
from functools import cache

from rowpy.config.actions import Action
from rowpy.planning.jobs import Job
from rowpy.planning.plan import Plan
from rowpy.run.attempts import Attempts, RunSummary
from rowpy.state.activity import OpenJob
from rowpy.state.choice import full_groups
from rowpy.state.gaps import find_gaps
from rowpy.state.status import State
from rowpy.submit.propose import plan_of, state_for
from rowpy.support.text import counted
from rowpy.tracking.context import Context
from rowpy.tracking.reading import Scope


class Rounds:
    def __init__(
        self,
        context: Context,
        scope: Scope,
        actions: list[Action],
        preview: Plan,
        watch: Callable[[State], None],
    ) -> None:
        self.context, self._scope, self._actions, self._watch = context, scope, actions, watch
        self._options = preview.options
        self._attempts = Attempts(context, preview.state, actions)
        self._state = preview.state
        self._partial_groups: list[str] = []
        self.warn_once = cache(context.feedback.warn)
        self.summary = RunSummary()

    def next_plan(self) -> Plan:
        self._state = state_for(self.context, self._scope, self._actions, warn=False)
        self._attempts.update(self._state)
        self._watch(self._state)
        plan = self._plan()
        while self._give_up_futile_retries(plan):
            plan = self._plan()
        return plan

    def give_up(self, jobs: list[Job], reason: str) -> None:
        """Go on without these jobs, and so without whatever depends on them."""
        for job in jobs:
            self._attempts.give_up(job.kind.action, job.directories)
        if reason not in self.summary.left_out:
            self.summary.left_out.append(reason)

    def is_waiting(self) -> bool:
        return any(job.here for job in awaited_jobs(self._state, self._actions))

    def dead_end(self) -> str | None:
        """Why waiting is of no use, if each job can never start or waits for another."""
        entries = [j.facts.entry for j in awaited_jobs(self._state, self._actions) if j.here]
        dead = [entry for entry in entries if entry and entry.will_never_start]
        behind = sum(entry is not None and entry.reason == "Dependency" for entry in entries)
        if not dead or len(dead) + behind < len(entries):
            return None
        return (
            f"Slurm will never start {counted(len(dead), 'job')}, such as {dead[0].task_id} "
            f"({dead[0].reason}). Mend the cause, then `rowpy cancel` and run again."
        )

    def finish(self) -> RunSummary:
        if elsewhere := [job for job in awaited_jobs(self._state, self._actions) if not job.here]:
            self.context.feedback.warn(
                f"Not waiting for {counted(len(elsewhere), 'job')} on other clusters or machines, "
                f"such as {elsewhere[0].label}."
            )
        self.summary.failures = self._attempts.failures(self._state)
        for gap in find_gaps(self._state, self._actions, filters=True):
            if gap.blocks:
                self.summary.left_out.append(gap.describe(self._state))
            else:
                feedback = self.context.feedback
                (feedback.tell if gap.is_filter else feedback.warn)(gap.describe(self._state))
        self.summary.left_out += self._partial_groups
        return self.summary

    def _plan(self) -> Plan:
        found, attempts = self._state, self._attempts
        self._partial_groups.clear()
        choices = full_groups(
            found,
            self._actions,
            attempts.under_way(found),
            attempts.barred(found),
            self._partial_groups,
        )
        return plan_of(self.context, found, self._options, choices)

    def _give_up_futile_retries(self, plan: Plan) -> bool:
        """Return whether there were any."""
        found = False
        for job in plan.jobs:
            if futile := self._attempts.futile(self._state, job):
                action, found = job.kind.action, True
                self._attempts.give_up(action, futile)
                self.warn_once(f"No partition allows '{action.name}' more of what it ran out of.")
        return found


def awaited_jobs(state: State, actions: list[Action]) -> list[OpenJob]:
    """The jobs whose end could let more work start, or that a run should see through."""
    names = {name for action in actions for name in (action.name, *action.previous_actions)}
    jobs = {}
    for name in names:
        holders = state.holders(name)
        for directory in state.names_of(state.index.rows_of(holders) & state.scope):
            jobs[id(holders[directory])] = holders[directory]
    # A job that is through with a directory can yet turn out to have failed at it.
    for job in state.activity.live_jobs:
        may_matter = job.here and job.result.action in names and id(job) not in jobs
        if may_matter and state.index.rows_of(job.result.directories) & state.scope:
            jobs[id(job)] = job
    return list(jobs.values())
