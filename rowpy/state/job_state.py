"""What a scheduler says about a job, as plain data."""

import re

from msgspec import Struct

ENDED_STATES = frozenset(
    {
        "COMPLETED",
        "CANCELLED",
        "FAILED",
        "TIMEOUT",
        "NODE_FAIL",
        "PREEMPTED",
        "BOOT_FAIL",
        "DEADLINE",
        "OUT_OF_MEMORY",
    }
)
_HOPELESS = re.compile(r"DependencyNeverSatisfied|PartitionTimeLimit|\w+Max\w+PerJob\w*")


class QueueEntry(Struct, frozen=True):
    job: str
    """For an array task, the array's id."""
    index: int | None
    state: str
    name: str = ""
    reason: str = ""
    seconds_used: int = 0
    ended: int | None = None
    folder: str = ""
    comment: str = ""

    @property
    def task_id(self) -> str:
        return self.job if self.index is None else f"{self.job}_{self.index}"

    @property
    def live(self) -> bool:
        """A state that rowpy does not know counts as live."""
        return self.state not in ENDED_STATES

    @property
    def will_never_start(self) -> bool:
        """By default Slurm accepts such a job, and leaves it pending until someone steps in."""
        return self.state == "PENDING" and bool(_HOPELESS.fullmatch(self.reason))
