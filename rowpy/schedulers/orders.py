"""What passes between rowpy and a scheduler when jobs are sent."""

from typing import TYPE_CHECKING

from msgspec import Struct

from rowpy.ledger.entries import Submission

if TYPE_CHECKING:
    from rowpy.planning.batches import Batch


class Order(Struct, frozen=True):
    """A batch in the scheduler's terms: all that its script is made from."""

    batch: "Batch"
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
