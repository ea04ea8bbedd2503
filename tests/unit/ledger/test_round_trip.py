"""What is written to the ledger reads back the same."""

import os
import tempfile
import time
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from rowpy.ledger import history
from rowpy.ledger.entries import Cleared
from rowpy.ledger.store import Ledger
from tests.unit.ledger.strategies import history_entries, submissions


@given(st.lists(submissions, max_size=3, unique_by=(lambda s: s.token, lambda s: s.sequence)))
def test_submissions(written):
    with tempfile.TemporaryDirectory() as folder:
        for submission in written:
            Ledger(folder).write(submission)
        assert Ledger(folder).read().submissions == sorted(written, key=lambda s: s.sequence)


@given(
    st.lists(st.lists(history_entries, min_size=1, max_size=3), min_size=1, max_size=4),
    st.sampled_from([1, 600, history.FILE_BYTES]),
)
def test_history_and_summary(generations, file_bytes):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(history, "FILE_BYTES", file_bytes),
    ):
        ledger, expected = Ledger(folder), []
        for number, entries in enumerate(generations, 1):
            snapshot = ledger.read()
            ledger.compact(snapshot, entries)
            expected += [structs.replace(entry, generation=number) for entry in entries]
        assert ledger.read().summary == snapshot.summary
        assert list(ledger.history.newest_first()) == expected[::-1]
        assert ledger.history.between(1, 3) == [e for e in expected if e.generation in (2, 3)]


@given(st.lists(history_entries, min_size=1, max_size=8))
def test_a_lost_summary_is_worked_out_again_from_the_history(entries):
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger(folder)
        ledger.compact(ledger.read(), entries)
        stored = ledger.read().summary
        os.remove(f"{ledger.folder}/summary.json")
        ledger.compact(ledger.read(), [])
        assert ledger.read().summary == structs.replace(stored, generation=2)


def test_a_void_outlives_its_submission_by_a_day(tmp_path):
    ledger = Ledger(str(tmp_path))
    ledger.void("old")
    ledger.void("new")
    ledger.void("new", 3)
    os.utime(f"{ledger.folder}/void/old", (time.time() - 25 * 3600,) * 2)
    ledger.compact(ledger.read(), [])
    assert ledger.voids() == {"new"}


def test_a_generation_that_a_killed_writer_left_is_replaced(tmp_path):
    files = history.History(str(tmp_path))
    first, lost, second = (Cleared(n, "work", ["a"], g) for n, g in [(1, 1), (2, 2), (3, 2)])
    for entry in (first, lost, second):
        files.append([entry], entry.generation)
    assert list(files.newest_first()) == [second, first]
