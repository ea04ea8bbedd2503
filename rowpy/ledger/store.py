"""The ledger's folder: reading it without a lock, and changing it with one.

A token names a submission. A void is a file that makes a job exit as soon as it starts. Compaction
moves ended jobs into the history, after which they are settled, and starts a new generation.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from math import inf

import msgspec
from msgspec import Struct, structs

from rowpy.ledger.decoding import DamageError, decode_document
from rowpy.ledger.entries import VERSION, HistoryEntry, Submission, Summary
from rowpy.ledger.history import History
from rowpy.support import files
from rowpy.support.errors import LedgerError

BRIEF_SWEEP_SECONDS = 0.05
VOID_SECONDS = 24 * 3600
_SUBMISSION = msgspec.json.Decoder(Submission)
_SUMMARY = msgspec.json.Decoder(Summary)


class Snapshot(Struct):
    submissions: list[Submission]
    summary: Summary
    voids: set[str]
    summary_bytes: bytes | None
    rebuilt: bool
    generation: int
    """The stored summary's generation. A failed compaction may have advanced `summary` past it."""

    def is_void(self, token: str, index: int) -> bool:
        return token in self.voids or f"{token}.{index}" in self.voids

    def is_settled(self, token: str, index: int) -> bool:
        return index in self.summary.settled.get(token, ())

    def needed_tokens(self) -> set[str]:
        """The submissions that have open jobs, and those whose records such jobs will read."""
        settled = self.summary.settled
        still_open = (s for s in self.submissions if s.tasks.keys() - settled.get(s.token, set()))
        return {token for s in still_open for token in (s.token, *s.after)}

    def last_sequence(self) -> int:
        return max([self.summary.sequence, *(s.sequence for s in self.submissions)])


class Ledger:
    def __init__(self, state_folder: str) -> None:
        self.folder = f"{state_folder}/ledger"
        self.lock_folder = f"{self.folder}/lock"
        self.records_folder = f"{self.folder}/records"
        self._void_folder = f"{self.folder}/void"
        self.history = History(f"{self.folder}/history")
        self._summary_path = f"{self.folder}/summary.json"

    def submission_path(self, token: str) -> str:
        return f"{self.folder}/submissions/{token}.json"

    def record_path(self, token: str, index: int) -> str:
        return f"{self.records_folder}/{token}.{index}.jsonl"

    def table_path(self, token: str) -> str:
        """Where a script's table of directories goes when it is too large for the script."""
        return f"{self.records_folder}/{token}.table.sh"

    def read(self) -> Snapshot:
        """Submissions are read between two equal views of the summary, so none is lost to it."""
        while True:
            data = files.read_if_present(self._summary_path)
            submissions = [s for token in self.tokens() if (s := self.submission(token))]
            submissions.sort(key=lambda submission: submission.sequence)
            voids = self.voids()
            summary, rebuilt = self._summary(data)
            if data == files.read_if_present(self._summary_path):
                return Snapshot(submissions, summary, voids, data, rebuilt, summary.generation)

    def was_compacted_since(self, snapshot: Snapshot) -> bool:
        return files.read_if_present(self._summary_path) != snapshot.summary_bytes

    def failure_path(self, token: str, index: int, part: int | str) -> str:
        """Where a job writes the line that failed. `part` is a directory's position, or "setup"."""
        return f"{self.records_folder}/{token}.{index}.{part}.failure"

    def forget_listings(self) -> None:
        """Drop cached listings, so that what another machine wrote under the lock shows here."""
        for folder in (f"{self.folder}/submissions", self._void_folder, self.history.folder):
            files.forget_listing(folder)

    def tokens(self) -> list[str]:
        names = files.names_in(f"{self.folder}/submissions")
        return [name[:-5] for name in names if name.endswith(".json") and name[0] != "."]

    def voids(self) -> set[str]:
        return set(files.names_in(self._void_folder))

    def submission(self, token: str) -> Submission | None:
        data = files.read_if_present(path := self.submission_path(token))
        return None if data is None else decode_document(_SUBMISSION, data, path)

    def write(self, submission: Submission) -> None:
        with writing():
            files.make_folder(self.records_folder)
            files.publish(self.submission_path(submission.token), _line(submission))

    def write_table(self, token: str, table: str) -> None:
        with writing():
            files.publish(self.table_path(token), table.encode())

    def void(self, token: str, index: int | None = None) -> None:
        """Make a submission's jobs, or one of them, exit at once if they ever start."""
        name = token if index is None else f"{token}.{index}"
        with writing():
            files.publish(f"{self._void_folder}/{name}", durable=index is None)

    def lift_void(self, token: str) -> None:
        files.remove(f"{self._void_folder}/{token}")

    def discard(self, token: str) -> None:
        """Remove a submission that was written down, but that the scheduler never took."""
        files.remove(self.table_path(token))
        files.remove(self.submission_path(token))

    def compact(self, snapshot: Snapshot, entries: list[HistoryEntry]) -> None:
        """Move entries into the history and the summary. The snapshot's summary must be current."""
        summary = snapshot.summary
        # A job submitted since the snapshot may be waiting to read one of these records.
        newer = set(self.tokens()) - {submission.token for submission in snapshot.submissions}
        stored = snapshot.submissions + [s for token in newer if (s := self.submission(token))]
        now = structs.replace(snapshot, submissions=stored)
        summary.generation += 1
        entries = [structs.replace(entry, generation=summary.generation) for entry in entries]
        for entry in entries:
            summary.absorb(entry)
        _prune(now)
        with writing():
            if entries:
                self.history.append(entries, summary.generation)
            files.publish(self._summary_path, _line(summary))
        snapshot.generation = summary.generation
        self._delete_unneeded(now)

    def sweep(self, seconds: float) -> None:
        """Delete records that have outlived their submission, for at most so long.

        On some disks each deletion takes milliseconds. It needs no lock: nothing reads these.
        """
        deadline = time.monotonic() + seconds
        is_stored = cache(lambda token: os.path.exists(self.submission_path(token)))
        with suppress(OSError):
            for name in files.names_in(self.records_folder):
                if time.monotonic() > deadline:
                    break
                token = name.lstrip(".").partition(".")[0]  # a draft's name starts with a dot
                if not (name.endswith(".damaged") or is_stored(token)):
                    files.remove(f"{self.records_folder}/{name}")

    def _delete_unneeded(self, snapshot: Snapshot) -> None:
        needed = snapshot.needed_tokens()
        for submission in snapshot.submissions:
            if submission.token not in needed:
                files.remove(self.submission_path(submission.token))
        for folder in (self.folder, f"{self.folder}/submissions", self.history.folder):
            files.remove_drafts(folder)
        # A job also exits if its submission file is gone. A whole submission's void is kept for
        # a day anyway, so that a job which turns up late in the queue can be cancelled.
        expired = time.time() - VOID_SECONDS
        for name in snapshot.voids:
            token, _, index = name.partition(".")
            path = f"{self._void_folder}/{name}"
            with suppress(FileNotFoundError):
                if token not in needed and (index or os.path.getmtime(path) < expired):
                    files.remove(path)
        self.sweep(BRIEF_SWEEP_SECONDS)

    def _summary(self, data: bytes | None) -> tuple[Summary, bool]:
        """The summary, and whether it had to be worked out again from the history."""
        if data is not None:
            try:
                return decode_document(_SUMMARY, data, self._summary_path), False
            except DamageError:
                if not self.history.paths():
                    raise
        summary = Summary(VERSION, 0, 0, settled={}, marks={}, row_jobs_gone=set())
        entries = list(self.history.newest_first())
        for entry in reversed(entries):
            summary.absorb(entry)
        return summary, bool(entries)


def _prune(snapshot: Snapshot) -> None:
    """Keep a success only while an older job could still try to mark that directory."""
    summary, tokens = snapshot.summary, {submission.token for submission in snapshot.submissions}
    summary.settled = {token: done for token, done in summary.settled.items() if token in tokens}
    oldest: dict[str, dict[str, int]] = {}
    for submission in sorted(snapshot.submissions, key=lambda submission: -submission.sequence):
        settled = summary.settled.get(submission.token, ())
        names = (n for i, task in submission.tasks.items() if i not in settled for n in task)
        oldest.setdefault(submission.action, {}).update(dict.fromkeys(names, submission.sequence))
    for action, marks in summary.marks.items():
        older = oldest.get(action, {})
        summary.marks[action] = {
            name: mark
            for name, mark in marks.items()
            if mark.result != "succeeded" or older.get(name, inf) <= mark.sequence
        }


def _line(record: Struct) -> bytes:
    return msgspec.json.encode(record) + b"\n"


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        raise LedgerError(
            f"Cannot write the ledger ({error.strerror}{place}). "
            "Nothing is lost: free some space or mend the permissions, and run the command again."
        ) from None
