"""Which queued job will do each earlier step of a chain, directory by directory."""

from functools import cache

from rowpy.ledger.entries import Submission
from rowpy.planning.batches import Parent
from rowpy.planning.jobs import Job
from rowpy.state.status import State


class Parents:
    """It starts with the jobs in the queue, and learns of each new one as that is accepted."""

    def __init__(self, state: State) -> None:
        self._completed = cache(lambda action: set(state.names_of(state.completed(action))))
        self._parents = {
            action: {
                name: Parent(job.facts.submission, job.result.index)
                for name, job in holders.items()
                if job.can_be_followed
            }
            for action, holders in state.activity.holders.items()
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

    def provides_for(self, job: Job) -> bool:
        """Whether every previous action is completed or queued for all of its directories."""
        return all(
            name in self._parents.get(action, ()) or name in self._completed(action)
            for action in job.kind.action.previous_actions
            for name in job.directories
        )
