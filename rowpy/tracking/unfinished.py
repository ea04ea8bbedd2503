"""Makes the ledger's view agree with the unfinished notes, which have the last word.

Afterwards, each directory with a note has a job that holds it or a failed mark, whatever was
renamed, copied or deleted; and a directory whose note is gone has no mark.
"""

from rowpy.ledger.entries import Mark
from rowpy.state.activity import Activity, OpenJob
from rowpy.support import bits
from rowpy.tracking.context import Context
from rowpy.workspace.index import Index
from rowpy.workspace.notes import Note, Notes, note_names

_UNEXPLAINED = Mark(0, "unfinished", noted=True)


def take_in_notes(context: Context, index: Index, activity: Activity, read_all: bool) -> None:
    """Without `read_all`, a note in a directory that is marked failed is not read."""
    # A note's signature leads to its job or its mark, whatever has been renamed.
    known = [mark for own in activity.marks.values() for mark in own.values() if mark.failed]
    if not (found := _read_notes(context, index, activity, read_all)):
        return
    failures = {mark.signature: mark for mark in known}
    jobs = {f"{job.result.token}.{job.result.index}": job for job in activity.jobs if job.facts}
    if unknown := {n for *_, n in found if n.signature not in failures and n.holder not in jobs}:
        from rowpy.tracking.outside_jobs import from_notes

        jobs |= from_notes(context, activity, unknown)
    for action, name, note in found:
        marks, job = activity.marks.setdefault(action, {}), jobs.get(note.holder)
        if note.signature not in failures and job and _still_has(job, note):
            activity.holders.setdefault(action, {})[name] = job
        else:
            own = marks[name] if name in marks and marks[name].failed else _UNEXPLAINED
            marks[name] = failures.get(note.signature, own)
            activity.left_notes.setdefault((action, name), set()).add(note.holder)


def _read_notes(
    context: Context, index: Index, activity: Activity, read_all: bool
) -> list[tuple[str, str, Note]]:
    """Each with its action and directory. A mark whose note is gone is dropped on the way."""
    found: list[tuple[str, str, Note]] = []
    for action, (first, *_) in context.workflow.by_name.items():
        notes = Notes(context.workflow.workspace_folder, first.product_paths)
        marks, holders = activity.marks.get(action, {}), activity.holders.get(action, {})
        noted = index.having_any(note_names(first.product_paths))
        failed = index.rows_of({name for name, mark in marks.items() if mark.failed})
        rows = (noted | failed if read_all else noted ^ failed) & ~index.rows_of(holders)
        for name in bits.pick(rows, index.names) if rows and first.products else ():
            own, mark = notes.read(name), marks.get(name)
            found += ((action, name, note) for note in own)
            if not own and mark and mark.failed and mark.noted:
                del marks[name]  # the directory was made anew, or the user removed the note
    return found


def _still_has(job: OpenJob, note: Note) -> bool:
    # A job that was killed keeps what it finished until its notes are removed.
    return job.live or bool(job.spared) or job.result.results[note.item : note.item + 1] == ["held"]
