"""What came of a submission."""

from msgspec import Struct, field

from rowpy.ledger.entries import Submission


class SubmittedJob(Struct, frozen=True):
    id: str
    action: str
    directories: list[str]


class Receipt(Struct):
    jobs: list[SubmittedJob] = field(default_factory=list)
    dropped: int = 0
    """Jobs that changed, or that another process submitted, after the plan was made."""
    remaining: int = 0
    """Jobs for which the site's queue had no room."""
    limit: str | None = None
    """The name of the limit that they met."""

    def add(self, submission: Submission, index: int) -> None:
        self.jobs.append(
            SubmittedJob(submission.job_id(index), submission.action, submission.tasks[index])
        )
