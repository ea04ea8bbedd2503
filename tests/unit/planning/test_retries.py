"""The policy for each cause, among them those that a test cannot bring about on demand."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowpy.config.actions import Action, Checkpoint, Retry
from rowpy.ledger.entries import Mark, Request, Result
from rowpy.planning import retries

POLICY = Action(retry=Retry(attempts=3, memory_factor=1.5, walltime_factor=3))
USED = Request(cpus=1, gpus=0, seconds=600, walltime_figure=600, memory_mb=100)
RAISES = {"out of memory": (0, 150), "time limit": (1800, 0)}
UNCHANGED = {"node failure", "preempted", "lost", "no products", "checkpoint"}


@pytest.mark.parametrize("cause", get_args(Result))
def test_each_cause_raises_only_what_ran_out(cause):
    mark = Mark(1, cause, attempt=2, request=USED)
    assert retries.may_retry(POLICY, mark) == (cause in RAISES or cause in UNCHANGED)
    assert retries.wanted_figures(POLICY, [mark]) == RAISES.get(cause, (0, 0))
    assert not retries.may_retry(POLICY, Mark(1, cause, attempt=3))
    assert not retries.may_retry(Action(), Mark(1, cause))
    assert retries.wanted_figures(Action(), [mark]) == (0, 0)


def test_a_raised_figure_stays_while_the_other_grows():
    used = Request(1, 0, 600, 600, memory_mb=150, raised_memory=True)
    assert retries.wanted_figures(POLICY, [Mark(1, "time limit", request=used)]) == (1800, 150)


def test_an_action_that_checkpoints_keeps_its_walltime():
    action = Action(retry=POLICY.retry, checkpoint=Checkpoint())
    mark = Mark(1, "time limit", request=USED)
    assert retries.wanted_figures(action, [mark]) == (0, 0)
    assert not retries.is_futile(action, mark, USED)
    assert retries.is_futile(POLICY, mark, USED)


@given(*[st.integers(0, 50)] * 3)
def test_growth_stops_at_the_largest_figure_that_fits(own, wanted, limit):
    best = min(wanted, limit)
    found = retries.largest_that_fits(own, wanted, lambda figure: figure <= limit)
    assert found == (best if best > own else None)
