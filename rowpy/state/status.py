"""The status of every directory for every action. A set of directories is an int, a bit each."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from rowpy.config.actions import Action
from rowpy.config.workflow import Workflow
from rowpy.ledger.entries import Mark
from rowpy.state.activity import Activity, OpenJob
from rowpy.state.inclusion import included
from rowpy.support import bits
from rowpy.workspace.index import Index

STATUSES = ("completed", "submitted", "eligible", "waiting")


class Statuses(Struct, frozen=True):
    """Four sets that do not overlap. The failed rows are among the eligible and the waiting."""

    completed: int
    submitted: int
    eligible: int
    waiting: int
    failed: int

    @property
    def remaining(self) -> int:
        return self.submitted | self.eligible | self.waiting

    @property
    def included(self) -> int:
        return self.completed | self.remaining


class State:
    """The project at one moment."""

    def __init__(self, workflow: Workflow, index: Index, activity: Activity, scope: int) -> None:
        self.workflow, self.index, self.activity = workflow, index, activity
        self.scope = scope
        """The rows that the user asked about."""
        self._by_name: dict[str, tuple[int, int, int]] = {}

    def statuses(self, action: Action, rows: int | None = None) -> Statuses:
        rows = included(self.index, action, self.scope if rows is None else rows)
        completed, submitted, failed = self._facts(action.name)
        idle = rows & ~completed & ~submitted
        eligible = idle & self.ready(action)
        return Statuses(
            rows & completed, rows & submitted, eligible, idle & ~eligible, rows & failed
        )

    def ready(self, action: Action, coming: Mapping[str, int] | None = None) -> int:
        """The rows whose previous actions are all completed, or are `coming` and can complete."""
        rows = self.index.everything
        for name in action.previous_actions:
            can_complete = bool(self.workflow.named(name)[0].products)
            rows &= self.completed(name) | (coming.get(name, 0) if coming and can_complete else 0)
        return rows

    def startable(self, action: Action, coming: Mapping[str, int] | None = None) -> int:
        """The eligible rows, and those that `coming` will make eligible."""
        statuses = self.statuses(action)
        return (statuses.eligible | statuses.waiting) & self.ready(action, coming)

    def rows_by_action(self, names: Mapping[str, Collection[str]]) -> dict[str, int]:
        return {action: self.index.rows_of(own) for action, own in names.items()}

    def completed(self, name: str) -> int:
        return self._facts(name)[0]

    def names_of(self, rows: int) -> list[str]:
        return bits.pick(rows, self.index.names) if rows else []

    def holders(self, name: str) -> dict[str, OpenJob]:
        return self.activity.holders.get(name, {})

    def marks(self, name: str) -> dict[str, Mark]:
        return self.activity.marks.get(name, {})

    def _facts(self, name: str) -> tuple[int, int, int]:
        """Completed, submitted and failed rows. Actions that share a name share these."""
        if name not in self._by_name:
            index = self.index
            submitted = index.rows_of(self.holders(name))
            marked = {directory for directory, mark in self.marks(name).items() if mark.failed}
            failed = index.rows_of(marked) & ~submitted
            present = index.having(self.workflow.named(name)[0].product_paths)
            self._by_name[name] = (present & ~submitted & ~failed, submitted, failed)
        return self._by_name[name]
