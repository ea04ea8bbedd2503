"""The bars of the status table."""

import pytest

from rowpy.cli.status_table import status_table
from rowpy.reports.status import ActionStatus


def table(room, completed=0, submitted=0, eligible=0, waiting=0, failed=0):
    row = ActionStatus("x", completed, submitted, eligible, waiting, failed, 0, 0)
    return status_table([row], True, False, room)


def test_a_bar_is_in_proportion():
    assert table(120, 6, 3, 2, 1)[1].endswith("  " + "█" * 12 + "▓" * 6 + "▒" * 4 + "░" * 2)


def test_one_failure_among_thousands_shows():
    assert table(120, completed=9999, eligible=1, failed=1)[1].endswith("  " + "█" * 23 + "x")


@pytest.mark.parametrize("room", range(72, 110, 3))
def test_every_width_gets_a_bar_that_fits(room):
    lines = table(room, 1000, 1, 2, 1, 1)
    assert lines[-1].endswith("█▓x▒░")
    assert max(map(len, lines)) < room


def test_no_directories_no_bar():
    assert table(120) == table(None)
