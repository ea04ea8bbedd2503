"""Which queued job will do each earlier step of a chain, directory by directory."""

from rowpy.config.actions import Action
from rowpy.ledger.entries import Submission
from rowpy.planning.batches import Parent
from rowpy.planning.jobs import Job
from rowpy.state.status import State


class Parents:
    """It starts with the jobs in the queue, and learns of each new one as that is accepted."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._parents = {
            action: {
                n: Parent(j.facts.submission, j.facts.index) for n, j in own.items() if j.facts
            }
            for action, own in state.activity.followable().items()
        }

    def add(self, submission: Submission) -> None:
        parents = self._parents.setdefault(submission.action, {})
        for index, names in submission.tasks.items():
            parents.update(dict.fromkeys(names, Parent(submission, index)))

    def parents_of(self, job: Job) -> list[Parent]:
        found = {
            (parent.submission.token, parent.index): parent
            for action in job.kind.action.previous_actions
            for name in job.directories
            if (parent := self._parents.get(action, {}).get(name))
        }
        return list(found.values())

    def ready(self, action: Action) -> set[str]:
        """The directories whose previous actions are completed or queued."""
        coming = self._state.rows_by_action(self._parents)
        return set(self._state.names_of(self._state.ready(action, coming)))
