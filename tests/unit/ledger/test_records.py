"""A job's record that was cut short or garbled."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowpy.ledger.decoding import DamageError
from rowpy.ledger.records import parse_record
from tests.unit.ledger.strategies import damaged

START = b'{"event":"start","time":1}\n'
BEGIN = b'{"event":"begin","time":2,"items":[0]}\n'
FINISH = b'{"event":"finish","time":3,"items":[0],"code":0,"signal":""}\n'
END = b'{"event":"end","time":4,"code":0}\n'


@given(st.binary() | damaged(START + BEGIN + FINISH + END))
def test_any_record_is_read_or_refused(data):
    with contextlib.suppress(DamageError):
        record = parse_record(data, "record")
        assert record.working.isdisjoint(record.finished)


@pytest.mark.parametrize(
    ("rest", "ended"),
    [
        (FINISH[:20], False),
        (FINISH[:20] + END, True),
        (b"\0" * len(FINISH) + END, True),
        (FINISH[:20] + b"\n" + START, False),
    ],
    ids=["cut short", "disk was full", "hole on NFS", "requeued"],
)
def test_an_append_that_was_interrupted_proves_nothing_and_hides_nothing(rest, ended):
    record = parse_record(START + BEGIN + rest, "record")
    assert (record.working, record.finished, record.end is not None) == ({0}, {}, ended)
    assert not record.is_whole
