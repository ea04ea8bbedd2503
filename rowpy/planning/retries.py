"""When a directory is tried again, and with how much more memory or time."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from math import ceil

from rowpy.config.actions import Action
from rowpy.ledger.entries import Mark, Request

ACCIDENTS = frozenset({"node failure", "preempted", "lost"})
"""The ways to end that are no fault of the job's."""
_RETRIED = ACCIDENTS | {"out of memory", "time limit", "no products", "checkpoint"}


def next_attempt(mark: Mark | None) -> int:
    return 1 if mark is None or mark.result == "succeeded" else mark.attempt + 1


def has_attempts_left(action: Action, mark: Mark, written_off: int = 0) -> bool:
    """`written_off` attempts do not count: they came before the user chose to start again."""
    return mark.attempt - written_off < action.retry.attempts


def may_retry(action: Action, mark: Mark, written_off: int = 0) -> bool:
    return mark.result in _RETRIED and has_attempts_left(action, mark, written_off)


def is_futile(action: Action, mark: Mark, request: Request) -> bool:
    """Whether this request gives no more of the memory or time that the last attempt ran out of."""
    used, retry = mark.request, action.retry
    if used is None:
        return False
    if mark.result == "out of memory" and retry.memory_factor > 1:
        return used.memory_mb is not None and (request.memory_mb or 0) <= used.memory_mb
    if _needs_more_time(action, mark) and retry.walltime_factor > 1:
        return request.walltime_figure <= used.walltime_figure
    return False


def wanted_figures(action: Action, marks: Iterable[Mark]) -> tuple[int, int]:
    """The walltime and memory that earlier attempts call for; 0 where they call for no change."""
    walltime = memory = 0
    for mark in marks if action.retry.attempts > 1 else ():
        if (used := mark.request) is None:
            continue
        if _needs_more_time(action, mark):
            walltime = max(walltime, ceil(used.walltime_figure * action.retry.walltime_factor))
        elif used.raised_walltime:
            walltime = max(walltime, used.walltime_figure)
        if mark.result == "out of memory":
            memory = max(memory, ceil((used.memory_mb or 0) * action.retry.memory_factor))
        elif used.raised_memory:
            memory = max(memory, used.memory_mb or 0)
    return walltime, memory


def _needs_more_time(action: Action, mark: Mark) -> bool:
    """A command that checkpoints is meant to meet the limit, and goes on from there."""
    return mark.result == "time limit" and action.checkpoint is None


def largest_that_fits(own: int, wanted: int, fits: Callable[[int], bool]) -> int | None:
    """The largest figure in (own, wanted] that some partition allows."""
    figures = range(wanted, own, -1)
    place = 0 if figures and fits(wanted) else bisect_left(figures, True, key=fits)
    return figures[place] if place < len(figures) else None
