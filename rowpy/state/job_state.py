"""What a scheduler says about a job, in words that hold for every scheduler."""

from typing import Literal

from msgspec import Struct

from rowpy.ledger.entries import Result


class JobState(Struct, frozen=True):
    id: str
    phase: Literal["pending", "running", "ending", "ended"]
    word: str
    """The scheduler's own name for the state, to show to the user."""
    ending: Result | None = None
    """Once it has ended: "succeeded", "exit code", or what stopped it."""
    launched: bool = True
    """False if its node never came up."""
    reason: str | None = None
    """Why it is pending."""
    will_never_start: bool = False
    waits_for_a_job: bool = False
    seconds_used: int = 0
    ended: int | None = None
    name: str = ""
    folder: str = ""

    @property
    def live(self) -> bool:
        return self.phase != "ended"
