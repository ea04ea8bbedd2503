"""Reading row's file of submitted jobs."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowpy.ledger.row_jobs import parse_postcard
from tests.unit.ledger.strategies import damaged

EXAMPLE = bytes.fromhex("01 01 78 01 01 62 05 61 6e 64 65 73 ac 02")
texts = st.text(max_size=200)
jobs = st.tuples(texts, st.integers(0, 2**32 - 1))


def encode(value):
    if isinstance(value, int):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode(value >> 7)
    if isinstance(value, str):
        return encode(len(value.encode())) + value.encode()
    if isinstance(value, dict):
        return encode(len(value)) + encode(tuple(value.items()))
    return b"".join(map(encode, value))


def test_a_known_file():
    assert encode({"x": {"b": ("andes", 300)}}) == EXAMPLE
    assert parse_postcard(EXAMPLE) == {("x", "andes", 300): ["b"]}


@given(st.dictionaries(texts, st.dictionaries(texts, jobs, max_size=3), max_size=3))
def test_any_file_of_rows(submitted):
    found = parse_postcard(encode(submitted))
    assert {(*job, name) for job, names in found.items() for name in names} == {
        (action, *job, name) for action, own in submitted.items() for name, job in own.items()
    }


@settings(max_examples=300)
@given(st.binary() | damaged(EXAMPLE))
def test_any_bytes_are_read_or_refused(data):
    with contextlib.suppress(ValueError):
        assert all(parse_postcard(data).values())


@pytest.mark.parametrize("length", range(len(EXAMPLE)))
def test_a_file_that_was_cut_short_is_never_read_as_empty(length):
    with pytest.raises(ValueError, match="ends early"):
        parse_postcard(EXAMPLE[:length])
