"""The part of `run` that is the same everywhere: look, then plan whatever has become ready."""

from collections.abc import Callable

from msgspec import structs

from rowpy.config.actions import Action
from rowpy.execution.context import Context
from rowpy.execution.proposing import plan_of, survey_for
from rowpy.execution.surveying import Scope
from rowpy.execution.tally import RunSummary, Tally
from rowpy.planning.plan import Plan
from rowpy.selection.activity import OpenJob
from rowpy.selection.choice import ripe_groups
from rowpy.selection.status import Survey
from rowpy.support.text import counted


class Rounds:
    def __init__(
        self,
        context: Context,
        scope: Scope,
        actions: list[Action],
        preview: Plan,
        watch: Callable[[Survey], None],
    ) -> None:
        self.context, self._scope, self._actions, self._watch = context, scope, actions, watch
        self._manner = structs.replace(preview.manner, chain=False, keep_going=True)
        self._tally = Tally(context, preview.survey, actions)
        self._survey = preview.survey
        self._left_out: list[str] = []
        self._warned = set(preview.warnings)
        self.summary = RunSummary()

    def next_plan(self) -> Plan:
        self._survey = found = survey_for(self.context, self._scope, self._actions, warn=False)
        self._tally.update(found)
        self._watch(found)
        while True:
            self._left_out.clear()
            choices = ripe_groups(found, self._actions, self._tally.barred(found), self._left_out)
            plan = plan_of(self.context, found, self._manner, choices)
            futile = [
                job
                for job in plan.jobs
                if job.attempts and self._tally.give_up_if_futile(found, job)
            ]
            if not futile:
                return plan
            for job in futile:
                self.warn_once(
                    f"No partition allows '{job.shape.action.name}' more of what it ran out of."
                )

    def awaited(self) -> list[OpenJob]:
        """The jobs whose end could let more work start, or that this run should see through."""
        found = self._survey
        names = {
            name for action in self._actions for name in (action.name, *action.previous_actions)
        }
        jobs = {}
        for name in names:
            holders = found.holders(name)
            for directory in found.names_of(found.index.rows_of(holders) & found.scope):
                jobs[id(holders[directory])] = holders[directory]
        # A job that is still ending can yet turn out to have failed.
        ending = (
            j
            for j in found.activity.live_jobs
            if j.result.action in names and "held" not in j.result.results
        )
        return [*jobs.values(), *(job for job in ending if job.here)]

    def is_waiting(self) -> bool:
        return any(job.here for job in self.awaited())

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.context.feedback.warn(message)

    def finish(self) -> RunSummary:
        if elsewhere := self.awaited():
            self.context.feedback.warn(
                f"Not waiting for {counted(len(elsewhere), 'job')} on other clusters or machines, "
                f"such as {elsewhere[0].label}."
            )
        self.summary.failures = self._tally.failures(self._survey)
        self.summary.left_out += self._left_out
        return self.summary
