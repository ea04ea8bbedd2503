"""Makes the ledger's view agree with the unfinished notes, which have the last word.

Afterwards, each directory with a note has a job that holds it or a failed mark, whatever was
renamed, copied or deleted; and a directory whose note is gone has no mark.
"""

from functools import cached_property
from typing import TYPE_CHECKING

from rowpy.ledger.entries import Mark
from rowpy.state.activity import Activity, OpenJob
from rowpy.support import bits
from rowpy.tracking.context import Context
from rowpy.workspace.index import Index
from rowpy.workspace.notes import Note, Notes, note_names

if TYPE_CHECKING:
    from rowpy.tracking.outside_jobs import Strays

_UNEXPLAINED = Mark(0, "unfinished", noted=True)


def take_in_notes(context: Context, index: Index, activity: Activity, read_all: bool) -> None:
    """Unless `read_all`, a note is taken to be that of the directory's mark without reading it."""
    authors = _Authors(context, activity)
    for action, (first, *_) in context.workflow.by_name.items():
        notes = Notes(context.workflow.workspace_folder, first.product_paths)
        marks, holders = dict(activity.marks.get(action, {})), activity.holders.get(action, {})
        noted = index.having_any(note_names(first.product_paths))
        failed = index.rows_of({name for name, mark in marks.items() if mark.failed})
        rows = (noted | failed if read_all else noted ^ failed) & ~index.rows_of(holders)
        for name in bits.pick(rows, index.names) if rows and first.products else ():
            found, mark = notes.read(name), marks.get(name)
            if not found and mark and mark.failed and mark.noted:
                del marks[name]  # the directory was made anew, or the user removed the note
            for note in found:
                if mark and mark.failed and mark.signature == note.signature:
                    author: Mark | OpenJob | None = mark
                else:
                    author = authors.of(note)
                if isinstance(author, OpenJob):
                    activity.holders.setdefault(action, {})[name] = author
                else:
                    marks[name] = author or (mark if mark and mark.failed else _UNEXPLAINED)
                    activity.left_notes.setdefault((action, name), set()).add(note.holder)
        activity.marks[action] = marks


class _Authors:
    """Finds who left a note by its signature, which no rename changes."""

    def __init__(self, context: Context, activity: Activity) -> None:
        self._context, self._activity = context, activity
        self._marks = list(activity.marks.values())
        self._jobs = {f"{job.result.token}.{job.result.index}": job for job in activity.jobs}

    def of(self, note: Note) -> Mark | OpenJob | None:
        """The job, if it still has the directory; else its mark, if the ledger has one."""
        if mark := self._failures.get(note.signature):
            return mark
        if job := self._jobs.get(note.holder):
            # A job that was killed keeps what it finished until its notes are removed.
            is_its = job.result.results[note.item : note.item + 1] == ["held"] or job.spared
            return job if job.facts.live or is_its else None
        return self._strays.live_job(note)

    @cached_property
    def _failures(self) -> dict[str, Mark]:
        return {mark.signature: mark for own in self._marks for mark in own.values() if mark.failed}

    @cached_property
    def _strays(self) -> "Strays":
        from rowpy.tracking.outside_jobs import Strays

        return Strays(self._context, self._activity)
