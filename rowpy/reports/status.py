"""Counts for each action."""

from msgspec import Struct

from rowpy.config.actions import Action
from rowpy.planning.demand import demand_of
from rowpy.selection.groups import group_sizes
from rowpy.selection.status import Survey


class ActionStatus(Struct, frozen=True):
    """How many directories have each status. The failed ones are among the eligible and waiting."""

    name: str
    completed: int
    submitted: int
    eligible: int
    waiting: int
    failed: int
    remaining_cpu_hours: float
    remaining_gpu_hours: float

    @property
    def total(self) -> int:
        return self.completed + self.submitted + self.eligible + self.waiting


def statuses(survey: Survey, actions: list[Action]) -> list[ActionStatus]:
    found = [_status(survey, action) for action in actions]
    survey.index.memo.save()
    return found


def by_name(each: list[ActionStatus]) -> dict[str, ActionStatus]:
    """Summed over the actions that share a name."""
    from msgspec.structs import astuple

    alike: dict[str, list[tuple[int, ...]]] = {}
    for status in each:
        alike.setdefault(status.name, []).append(astuple(status)[1:])
    return {name: ActionStatus(name, *map(sum, zip(*rows))) for name, rows in alike.items()}


def _status(survey: Survey, action: Action) -> ActionStatus:
    standing = survey.standing(action)
    sizes = group_sizes(survey.index, action, standing.remaining)
    hours = round(sum((demand_of(action, size).hours * n for size, n in sizes.items()), 0.0), 6)
    on_gpus = action.resources.gpus_per_process is not None
    return ActionStatus(
        action.name,
        standing.completed.bit_count(),
        standing.submitted.bit_count(),
        standing.eligible.bit_count(),
        standing.waiting.bit_count(),
        standing.failed.bit_count(),
        remaining_cpu_hours=0.0 if on_gpus else hours,
        remaining_gpu_hours=hours if on_gpus else 0.0,
    )
