import contextlib
import math
import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowpy.config.conditions import (
    ABSENT,
    OPERATORS,
    Condition,
    compare,
    follow,
    parse_condition,
    split_pointer,
)
from rowpy.support.errors import ConfigError

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
OPERANDS = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3), max_leaves=5)


@pytest.mark.parametrize(
    ("left", "right", "order"),
    [
        (1, 1.0, 0),
        (2, 2.5, -1),
        (2**53 + 1, float(2**53), 1),
        ("b10", "b9", -1),
        ("Z", "a", -1),
        ("\uffff", "\U00010000", -1),
        (False, True, -1),
        (None, None, 0),
        ([1, "u"], [1.0, "v"], -1),
        ([], [], 0),
        ([2, "a"], [1, 5], 1),
        (True, 1, None),
        ("1", 1, None),
        (None, 0, None),
        ([1], [1, 2], None),
        ([1, "a"], [1, 5], None),
        ({}, {}, None),
        (math.nan, math.nan, None),
        (ABSENT, 1, None),
    ],
)
def test_values_compare_or_have_no_order(left, right, order):
    assert compare(left, right) == order
    assert compare(right, left) == (order and -order)


@given(*[st.integers(-2, 2) | st.floats(-2, 2)] * 2)
def test_each_operator_means_what_it_does_in_python(value, operand):
    for sign, name in zip(["<", "<=", "==", "!=", ">=", ">"], ["lt", "le", "eq", "ne", "ge", "gt"]):
        expected = getattr(operator, name)(value, operand)
        assert Condition("", sign, operand).holds_for(value) == expected


@pytest.mark.parametrize(
    ("pointer", "found"),
    [
        ("/a~1b", 1),
        ("/~01", 2),
        ("/", 3),
        ("/0", 4),
        ("/list/1", None),
        *((f"/list/{step}", ABSENT) for step in ["2", "01", "-", "-1", "0/x", "9" * 30]),
        ("/missing/deeper", ABSENT),
    ],
)
def test_a_pointer_follows_rfc_6901(pointer, found):
    value = {"a/b": 1, "~1": 2, "": 3, "0": 4, "list": [5, None]}
    assert follow(value, split_pointer(pointer)) == found


@given(st.lists(st.text("~/01a") | st.integers(0, 3), max_size=5))
def test_a_pointer_reaches_any_place(steps):
    value = "here"
    for step in reversed(steps):
        value = {step: value} if isinstance(step, str) else [0] * step + [value]
    pointer = "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)
    assert follow(value, split_pointer(pointer)) == "here"


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("/t > 1.5", ("/t", ">", 1.5)),
        ("/t>=.5", ("/t", ">=", 0.5)),
        ("/t != +2e3", ("/t", "!=", 2000.0)),
        ("/a b == two words", ("/a b", "==", "two words")),
        ("/s == '1'", ("/s", "==", "1")),
        ('/s == "a < b"', ("/s", "==", "a < b")),
        ("/s == 007", ("/s", "==", "007")),
        ("/flag == true", ("/flag", "==", True)),
        ("/pair < [1, 2]", ("/pair", "<", [1, 2])),
    ],
)
def test_the_short_form_is_read(text, condition):
    assert parse_condition(text) == Condition(*condition)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/t = 1", "== for equality"),
        ("/t => 1", "is not a condition"),
        ("/t >", "is not a condition"),
        ("t > 1", r"Did you mean '/t'\?$"),
        ("/s == a and /t > 1", "one condition at a time"),
        ("/s == 'a' or /s == 'b'", "one condition at a time"),
        ('/s == "open', "Unterminated string"),
        ("/s == " + "[" * 200 + "]" * 200, "limit of 128"),
        ("/s == " + "[" * 100_000, "cannot be used"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_short_form_is_refused(text, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_condition(text)


@given(st.from_regex(r"(/[a-z~]*)*", fullmatch=True), st.sampled_from(list(OPERATORS)), OPERANDS)
def test_a_condition_reads_back_as_it_is_printed(pointer, sign, operand):
    condition = Condition(pointer, sign, operand)
    assert parse_condition(str(condition)) == condition


@settings(max_examples=500)
@given(st.text("/a<>=! '\"[]{}1.e+-\\\n"))
def test_any_text_is_a_condition_or_is_refused(text):
    with contextlib.suppress(ConfigError):
        assert parse_condition(text).operator in text
