import contextlib
import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowpy.config.durations import (
    DAY,
    HOUR,
    MAXIMUM_SECONDS,
    Delay,
    Duration,
    format_duration,
    parse_duration,
    read_duration,
)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("01:02:03", 3723),
        ("100:00:00", 100 * HOUR),
        ("02:30", 150 * 60),
        ("3 days", 3 * DAY),
        ("1 day, 02:00:00", 26 * HOUR),
        ("1d", DAY),
        ("1d 01:00:00", 25 * HOUR),
        ("PT45M", 45 * 60),
        ("P1DT2H", 26 * HOUR),
        ("PT1.5H", 90 * 60),
        ("P1W", 7 * DAY),
        ("1-12:00:00", 36 * HOUR),
        ("1-12:30", 36 * HOUR + 30 * 60),
        ("1-12", 36 * HOUR),
        ("2h", 2 * HOUR),
        ("30m", 30 * 60),
        (" 1 Hour, 30 Minutes ", 90 * 60),
        ("0.1h", 360),
        ("00:00:00.1", 1),
        ("3650 days", MAXIMUM_SECONDS),
        (datetime.time(1, 30), 90 * 60),
    ],
)
def test_a_length_of_time_is_read(written, seconds):
    assert read_duration(Duration, written) == seconds


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (90, "has no unit"),
        (1.5, "has no unit"),
        ("90", "has no unit"),
        ("00:00:00", "no time at all"),
        ("3651 days", "limit of 3650 days"),
        (True, "wanted a length of time"),
        *(
            (text, "not a length of time")
            for text in [
                "",
                "-1h",
                "1,5h",
                "1h30",
                "1:60",
                "1:2:3:4",
                "P",
                "P1M",
                "9" * 10**6 + "s",
            ]
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_anything_else_is_refused(written, cause):
    with pytest.raises(ValueError, match=cause):
        read_duration(Duration, written)


@pytest.mark.parametrize("written", [0, "0", "0s", "00:00:00"])
def test_a_delay_may_be_zero(written):
    assert read_duration(Delay, written) == 0


@given(st.integers(0, MAXIMUM_SECONDS))
def test_every_spelling_of_a_length_agrees(seconds):
    d, h, m, s = seconds // DAY, seconds // HOUR % 24, seconds // 60 % 60, seconds % 60
    spellings = [
        format_duration(seconds),
        f"{d * 24 + h}:{m:02}:{s:02}",
        f"{d}-{h:02}:{m:02}:{s:02}",
        f"{d} days, {h:02}:{m:02}:{s:02}",
        f"P{d}DT{h}H{m}M{s}S",
        str(datetime.timedelta(seconds=seconds)),
    ]
    assert {parse_duration(text) for text in spellings} == {seconds}


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"019:-., dhmswPT\n\u0663", "day", "59"])).map("".join))
def test_any_text_is_read_within_the_limit_or_refused(text):
    with contextlib.suppress(ValueError):
        assert 0 < read_duration(Duration, text) <= MAXIMUM_SECONDS
