"""Which queued job will do each earlier step of a chain, directory by directory."""

from collections.abc import Container
from functools import cache

from rowpy.ledger.entries import Submission
from rowpy.planning.batches import Parent
from rowpy.planning.jobs import Job
from rowpy.selection.status import Survey
from rowpy.workspace.products import ProductFinder


class Lineage:
    """It starts with the jobs in the queue, and learns of each new one as that is accepted."""

    def __init__(self, survey: Survey) -> None:
        self._workspace = survey.workflow.workspace_folder
        self._parents: dict[str, dict[str, Parent]] = {}
        self._completed = cache(lambda action: set(survey.names_of(survey.completed(action))))
        for job in survey.activity.jobs:
            if job.can_be_followed:
                held = survey.holders(job.result.action)
                self._follow(job.evidence.submission, job.result.index, held)

    def add(self, submission: Submission) -> None:
        for index in submission.tasks:
            self._follow(submission, index, None)

    def parents_of(self, job: Job) -> list[tuple[int, Parent]]:
        return [
            (position, parent)
            for action in job.shape.action.previous_actions
            for position, name in enumerate(job.directories)
            if (parent := self._parents.get(action, {}).get(name))
        ]

    def provides_for(self, job: Job) -> bool:
        """Whether every previous action is completed or queued for all of its directories."""
        return all(
            name in self._parents.get(action, ()) or name in self._completed(action)
            for action in job.shape.action.previous_actions
            for name in job.directories
        )

    def _follow(self, submission: Submission, index: int, held: Container[str] | None) -> None:
        parents = self._parents.setdefault(submission.action, {})
        for item, name in enumerate(submission.tasks[index]):
            if held is None or name in held:
                parents[name] = Parent(submission, index, item, self._is_leftover(submission, name))

    def _is_leftover(self, submission: Submission, name: str) -> bool:
        if submission.each_directory or name not in submission.attempts:
            return False
        return ProductFinder(self._workspace, submission.products).has_all(name)
