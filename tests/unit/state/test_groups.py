"""Groups and their sizes agree with the rules, written out the slow way."""

import json
from collections import Counter
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowpy.config.actions import Action, Group
from rowpy.state.groups import form_groups, group_sizes
from rowpy.support import bits
from rowpy.support.errors import WorkspaceError
from rowpy.workspace.columns import Column
from rowpy.workspace.index import NAMES, Header, Index
from rowpy.workspace.storage import Memo, SectionFile

NUMBERS = st.sampled_from([-1, 0, 0.0, 1, 1.0, 1.5, 2**63, 2**63 + 1])
KINDS = [
    NUMBERS,
    st.text("aBé", max_size=2),
    st.booleans(),
    st.lists(NUMBERS, min_size=2, max_size=2),
]


def index_with(**columns):
    count = len(next(iter(columns.values())))
    index = Index(Header("workspace", "value.json", count=count), SectionFile(None), Memo(None))
    index.changed[NAMES] = "/".join(f"d{row:02}" for row in range(count)).encode()
    for key, values in columns.items():
        column = Column.absent(count)
        column.update(range(count), [b"" if v is ... else json.dumps(v).encode() for v in values])
        index.set_column(f"/{key}", column, key)
    return index


@given(st.data(), st.booleans(), st.booleans(), st.none() | st.integers(1, 4))
def test_groups_follow_the_rules(data, reverse, split, size):
    values = data.draw(st.lists(st.tuples(*data.draw(st.permutations(KINDS))[:2]), min_size=1))
    values = values[:40]
    rows = data.draw(st.integers(0, 2 ** len(values) - 1))
    keys = data.draw(st.sampled_from([(), (0,), (1, 0)]))
    index = index_with(**{str(key): [pair[key] for pair in values] for key in (0, 1)})
    group = Group((), tuple(f"/{key}" for key in keys), reverse, split, size)

    def sort_key(row):
        return [values[row][key] for key in keys]

    order = sorted(bits.members(rows), key=sort_key)[:: -1 if reverse else 1]
    parts = [list(part) for _, part in groupby(order, sort_key if split else lambda row: 0)]
    step = size or len(values)
    expected = [part[at : at + step] for part in parts for at in range(0, len(part), step)]

    assert list(form_groups(index, Action(group=group), rows)) == expected
    assert group_sizes(index, Action(group=group), rows) == Counter(map(len, expected))


@pytest.mark.parametrize("odd", ["1", True, None, float("nan"), [1], {"a": 1}, ...])
def test_a_value_that_cannot_be_sorted_is_named_only_when_it_takes_part(odd):
    index, action = index_with(x=[2, odd, 1]), Action(group=Group(sort_by=("/x",)))

    assert list(form_groups(index, action, 0b101)) == [[2, 0]]
    with pytest.raises(WorkspaceError, match="d01"):
        list(form_groups(index, action, 0b111))
    with pytest.raises(WorkspaceError, match="d01"):
        group_sizes(index, action, 0b111)


@given(st.sets(st.integers(0, 99)))
def test_a_set_of_rows_survives_each_of_its_forms(members):
    rows = bits.from_rows(members, 100)

    assert bits.members(rows) == sorted(members)
    assert bits.from_flags(bits.to_flags(rows, 100)) == rows
    assert bits.from_bytes(bits.to_bytes(rows)) == rows
