"""Tells which of Slurm's jobs belong to a submission. An id alone cannot: ids are reused."""

import os
import re
from collections.abc import Iterable

from rowpy.ledger.entries import Submission
from rowpy.ledger.row_jobs import ROW_TOKEN
from rowpy.selection.queue import QueueEntry

_TOKEN = re.compile(r"\brp[0-9a-f]{10}\b")


def new_token() -> str:
    return f"rp{os.urandom(5).hex()}"


def token_of(entry: QueueEntry) -> str | None:
    tokens = _TOKEN.findall(f"{entry.comment} {entry.name}")
    return tokens[-1] if tokens else None


class Sightings:
    """Rows from the queue or from accounting, sorted by whose they are."""

    def __init__(self, entries: Iterable[QueueEntry], root: str) -> None:
        self.by_token: dict[str, list[QueueEntry]] = {}
        self._untagged: dict[str, list[QueueEntry]] = {}
        self._root = root
        tokens: dict[tuple[str, str], str | None] = {}
        for entry in entries:
            key = (entry.name, entry.comment)
            token = tokens[key] if key in tokens else tokens.setdefault(key, token_of(entry))
            (self.by_token if token else self._untagged).setdefault(token or entry.job, []).append(
                entry
            )

    def of(self, submission: Submission) -> list[QueueEntry]:
        # A job that a user or a site renamed is known by its id and its folder.
        from_row = submission.token == ROW_TOKEN
        return self.by_token.get(submission.token, []) + [
            entry
            for entry in self._untagged.get(submission.job or "", ())
            if entry.folder == self._root or (from_row and entry.name.startswith(submission.action))
        ]

    def by_task(self, submission: Submission) -> dict[int, QueueEntry]:
        """Each task's row. A live row wins over an ended one."""
        found: dict[int, QueueEntry] = {}
        for entry in self.of(submission):
            if submission.array and entry.index is not None:
                indexes: Iterable[int] = [entry.index]
            else:  # an ended row with no index speaks only for tasks that never started
                indexes = submission.tasks if entry.live or not submission.array else ()
            for index in indexes:
                if index not in found or not found[index].live:
                    found[index] = entry
        return found
