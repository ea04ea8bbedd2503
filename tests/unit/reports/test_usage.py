"""The figures of `report`."""

import pytest

from rowpy.reports.usage import histogram


@pytest.mark.parametrize(
    ("seconds", "bins"),
    [
        ([], []),
        ([0, 0], [(0, 1, 2)]),
        (
            [61, 64, 70],
            [(60, 62, 1), (62, 64, 0), (64, 66, 1), (66, 68, 0), (68, 70, 0), (70, 72, 1)],
        ),
        (
            [5, 14400],
            [(0, 3600, 1), *((n, n + 3600, 0) for n in (3600, 7200, 10800)), (14400, 18000, 1)],
        ),
    ],
)
def test_the_histogram_has_round_edges(seconds, bins):
    assert [(b.from_seconds, b.to_seconds, b.jobs) for b in histogram(seconds)] == bins
