"""Reads the state of a project: first the jobs, then the disk.

In that order, whatever a job that is known to have ended wrote is on the disk when it is read.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from rowpy.config.conditions import Condition
from rowpy.ledger.row_jobs import read_row_jobs
from rowpy.state.activity import Activity
from rowpy.state.inclusion import meeting
from rowpy.state.status import State
from rowpy.support.errors import LedgerError
from rowpy.support.text import some
from rowpy.tracking.context import Context
from rowpy.workspace.index import Index
from rowpy.workspace.loading import index_of, load_index
from rowpy.workspace.notes import SUFFIX, note_names
from rowpy.workspace.refresh import Check

if TYPE_CHECKING:
    from rowpy.ledger.lock import Lock

FEW_DIRECTORIES = 2000
"""Up to this many, reading them from the disk costs less than opening a large index."""


class Scope(Struct, frozen=True):
    """Which directories a command is about."""

    names: Sequence[str] | None = None
    where: Sequence[Condition] = ()


def read_state(
    context: Context,
    scope: Scope,
    pointers: Iterable[str] = (),
    *,
    whole_workspace: bool = False,
    lock: "Lock | None" = None,
    warn: bool = True,
) -> State:
    """With the lock held, the named directories are checked on disk even with --cached."""
    given = scope.names
    names = None if given is None else {directory_name(context, each) for each in given}
    few = names if len(names or ()) <= FEW_DIRECTORIES and not whole_workspace else None
    activity = read_jobs(context, few, lock)
    check = _check(context, [*pointers, *(condition.pointer for condition in scope.where)])
    if few is not None:
        index = index_of(check, few)
    else:
        named_only = names is not None and not whole_workspace and not context.cached
        suspects = names if names and (lock or named_only) else ()
        check = replace(
            check, trust=context.cached or named_only, suspects=dict.fromkeys(suspects, 0)
        )
        index = _whole_index(context, check, activity)
    _take_in_notes(context, index, activity, read_all=lock is not None)
    rows = index.everything if names is None else index.rows_of(names)
    for warning in index.warnings if warn else ():
        context.feedback.warn(warning)
    if warn and names is not None and rows.bit_count() < len(names):
        unknown = sorted(name for name in names if index.row_of(name) is None)
        context.feedback.warn(f"Not in the workspace: {some([repr(name) for name in unknown])}.")
    if warn and activity.queue_error:
        context.feedback.warn(
            f"{activity.queue_error}\nUntil the queue can be read, its jobs count as live."
        )
    return State(context.workflow, index, activity, meeting(index, scope.where, rows, "--where"))


def read_jobs(
    context: Context, only: Collection[str] | None = None, lock: "Lock | None" = None
) -> Activity:
    """The jobs that have any of the directories in `only`, and every mark.

    It also brings the ledger up to date, if the lock is held or is free.
    """
    snapshot = context.ledger.read()
    row_jobs = read_row_jobs(context.workflow.root, snapshot.summary.row_jobs_gone)
    if not (snapshot.submissions or row_jobs or snapshot.rebuilt):
        marks, sequence = snapshot.summary.marks, snapshot.last_sequence()
        idle = Activity(marks=marks, generation=snapshot.generation, sequence=sequence)
        if not idle.unnoted_failures(context.workflow, only):
            return idle
    from rowpy.tracking import compact, observe, recover

    snapshot = recover.settle_intents(context, snapshot, lock)
    activity, snapshot = observe.observe(context, snapshot, row_jobs, only)
    compact.compact(context, snapshot, activity, lock)
    recover.write_missing_notes(context, activity, only, lock)
    return activity


def rescan(context: Context, scope: Scope) -> State:
    """List products again, whatever the timestamps say."""
    found = read_state(context, scope) if scope.names is not None or scope.where else None
    suspects = [] if found is None else found.names_of(found.scope)
    if found is not None and not suspects:
        return found
    activity = found.activity if found else read_jobs(context)
    check = replace(
        _check(context, []), trust=True, suspects=dict.fromkeys(suspects, 0), rescan=True
    )
    index = _load(context, check, activity, lambda _: {})
    _take_in_notes(context, index, activity, read_all=False)
    return State(context.workflow, index, activity, index.rows_of(suspects) or index.everything)


def _whole_index(context: Context, check: Check, activity: Activity) -> Index:
    def worked_on_since(generation: int) -> dict[str, int]:
        try:
            entries = context.ledger.history.between(generation, activity.generation)
        except LedgerError:
            if check.trust:
                raise
            entries = []  # every directory is checked anyway
        begun = (j.result for j in activity.jobs if (j.facts and j.facts.record) or not j.live)
        now = int(time.time())
        return {
            name: int(getattr(entry, "ended", None) or now)
            for entry in (*entries, *begun)
            for name in entry.directories
        }

    return _load(context, check, activity, worked_on_since)


def _load(
    context: Context,
    check: Check,
    activity: Activity,
    worked_on_since: Callable[[int], dict[str, int]],
) -> Index:
    with suppress(OSError):  # a user who cannot write works from the disk
        context.workflow.make_state_folder()
    return load_index(check, context.workflow.state_folder, activity.generation, worked_on_since)


def _take_in_notes(context: Context, index: Index, activity: Activity, read_all: bool) -> None:
    notes = [name for name in index.header.products if name.endswith(SUFFIX)]
    if index.having_any(notes) or any(activity.marks.values()):
        from rowpy.tracking.unfinished import take_in_notes

        take_in_notes(context, index, activity, read_all)


def _check(context: Context, pointers: list[str]) -> Check:
    workflow = context.workflow
    products = sorted({path for action in workflow.actions for path in action.product_paths})
    products += note_names(products)
    wanted = sorted({*pointers, *(p for action in workflow.actions for p in action.pointers)})
    folder, value_file = workflow.workspace_folder, workflow.workspace.value_file
    return Check(folder, value_file, products, wanted, context.io_threads, context.feedback)


def directory_name(context: Context, given: str) -> str:
    """A path to a directory of the workspace names it, as tab completion leaves one."""
    if "/" not in given and given not in (".", ".."):
        return given
    workspace = os.path.realpath(context.workflow.workspace_folder)
    for start in ("", context.workflow.root, workspace):
        parent, name = os.path.split(os.path.abspath(os.path.join(start, given)))
        if parent == workspace or os.path.realpath(parent) == workspace:
            return name
    return given


def names_chosen(context: Context, scope: Scope, found: State) -> set[str]:
    """The directories that the scope chooses, even removed ones, which may still have jobs."""
    if scope.where or scope.names is None:
        return set(found.names_of(found.scope))
    return {directory_name(context, given) for given in scope.names}
