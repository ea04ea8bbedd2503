"""What rowpy asks of a scheduler. tests/scenarios/test_scheduler_contract.py holds both to it.

A method with a body is for a scheduler that has nothing to add.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from rowpy.ledger.entries import JobResult, Submission
from rowpy.state.job_state import Measured, from_record

if TYPE_CHECKING:
    from rowpy.config.actions import Action
    from rowpy.ledger.records import Event
    from rowpy.planning.batches import Batch
    from rowpy.planning.jobs import Job
    from rowpy.planning.plan import Plan
    from rowpy.planning.totals import Overrides
    from rowpy.state.activity import OpenJob
    from rowpy.state.job_state import JobState
    from rowpy.state.outcomes import JobFacts
    from rowpy.support.feedback import Feedback
    from rowpy.workspace.notes import Note


class Order(Struct, frozen=True):
    """A batch in the scheduler's terms: all that its script is made from."""

    batch: Batch
    submission: Submission
    dry_run: bool
    command: str
    settings: dict[str, object]
    """The scheduler's own variables for templates/runtime, as bash."""
    leading: list[str] = []
    """Directives that identify the job."""
    directives: list[str] = []
    """Those that a user's template may replace."""
    trailing: list[str] = []
    """Those that must override the user's."""
    options: dict[str, str] = {}
    """What all those directives set."""
    arguments: list[str] = []
    """The options that tracking relies on, for the command line, where nothing overrides them."""


class Header(Struct, frozen=True):
    text: str
    options: dict[str, str]
    warning: str | None = None
    """If a template has changed the job."""
    changes_cost: bool = False
    changes_time: bool = False


class Script(Struct, frozen=True):
    """One text serves a whole batch. The jobs differ only in a line of arrays."""

    order: Order
    header: Header
    before: str
    lines: dict[int, str]
    after: str

    def around(self, middle: str) -> str:
        return self.header.text + self.before + (middle and f"{middle}\n") + self.after


class Answer(Struct, frozen=True):
    """With no job, limit or refusal, it is unknown whether the scheduler took the submission."""

    job: str | None = None
    slurm_cluster: str | None = None
    limit: str | None = None
    """The cap on queued jobs that leaves no room for all of it."""
    refused: bool = False
    said: str = ""
    answered: bool = True
    start: int | None = None
    """For a trial, when the job would start."""


class Scheduler(Protocol):
    """It loads its two halves only when they are used, so that status starts quickly."""

    title: str
    has_partitions: bool
    """And with them prices, and a queue that can say when a job would start."""
    has_time_limits: bool
    has_dependencies: bool
    runs_elsewhere: bool
    """Jobs go on without rowpy, on machines whose files may show here late."""
    pause_seconds: int
    """How often it is polite to ask about jobs."""

    @property
    def tracker(self) -> Tracker: ...
    def sender(self, plan: Plan, feedback: Feedback) -> Sender: ...
    def overrides(self, action: Action) -> Overrides | None:
        """None if it has no partitions."""

    def may_hold_more(self, action: Action) -> bool:
        """False only if no job holds more CPUs or GPUs than it needs."""


class Tracker(Protocol):
    """Answers questions about jobs, and cancels them."""

    def reaches(self, submission: Submission) -> bool:
        """Whether this machine can ask about its jobs."""

    def look(self, submissions: list[Submission], everyones: bool) -> Queue:
        """Ask once about all these submissions, and with `everyones` about any job."""

    def find(self, intent: Submission, ended_too: bool) -> str | None:
        """The id of a submission whose answer was lost. Raises SchedulerError if it cannot tell."""
        return intent.job

    def authors_of(self, notes: Collection[Note]) -> dict[str, JobState]:
        """By a note's holder, the live jobs among those of this scheduler that left them."""

    def cancel(self, jobs: list[OpenJob]) -> None:
        """Keep them from starting, and stop those that have."""

    def cancel_void(self, tokens: Collection[str]) -> None:
        """Spare the jobs of these submissions their wait in the queue."""
        return

    def log_path(self, submission: Submission, index: int, start: Event | None) -> str | None: ...
    def measure(self, jobs: list[JobResult]) -> list[Measured]:
        return [from_record(job) for job in jobs]


class Queue(Protocol):
    """The jobs at one moment."""

    error: str | None = None

    def identified(self, submission: Submission) -> Submission:
        """With its id, if that has not been written down and the queue shows it."""
        return submission

    def states(self, submission: Submission) -> dict[int, JobState]:
        """By index, for the jobs that it lists."""
        return {}

    def is_live(self, facts: JobFacts) -> bool | None:
        """For a job that it does not list. None if the job may be hidden."""

    def by_id(self, job: str, user: str) -> JobState | None:
        """For a job that has no token. One that the queue cannot show counts as live."""
        return None

    def add_causes(self, ended: list[JobFacts]) -> None:
        """Fill in how these jobs ended, from wherever else the scheduler says it."""
        return


class Sender(Protocol):
    """Sends the jobs of a plan, and of the later plans of one run. It sends nothing until asked."""

    @property
    def is_busy(self) -> bool:
        """Whether it has jobs that `close` would stop."""
        return False

    def check(self, plan: Plan) -> None:
        """Raise PlanError for a job that could never run. A dry run skips this."""
        return

    def review(self, plan: Plan) -> Plan:
        """Refuse options that cannot work, and warn of those that change the plan."""
        return plan

    def most_tasks(self, jobs: list[Job]) -> int:
        """How many of these like jobs one submission may hold."""

    def order(self, batch: Batch, submission: Submission, dry_run: bool) -> Order: ...
    def read_header(self, order: Order, header: str, path: str) -> Header:
        """Check the first lines of a script that the user's templates had a part in."""
        return Header(header, order.options)

    def shown(self, script: Script) -> Iterator[str]:
        """What a dry run prints."""

    def trial(self, script: Script, seconds: float | None = None) -> Answer:
        """What `send` would answer. Nothing is queued."""
        return Answer()

    def send(self, script: Script) -> Answer:
        """The ledger already has the intent."""

    def accepted(self, script: Script, submission: Submission) -> None:
        """The ledger now has the id too."""
        return

    def run_in_turn(self, jobs: Iterable[Job]) -> None:
        """After `submit`: run the jobs that need this process. Raises JobError if one fails."""
        return

    def wait(self, interval: float, look_seconds: float) -> None:
        """During `run`: return when the project is worth another look, which takes that long."""
        time.sleep(interval)

    def close(self) -> Collection[str]:
        """Stop the jobs that need this process. Return the ids of those that never started."""
        return ()
