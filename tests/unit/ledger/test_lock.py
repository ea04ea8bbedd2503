"""The lock, without Slurm."""

import os
import threading
import time
from types import SimpleNamespace

import pytest

from rowpy.ledger import lock as locking
from rowpy.ledger.lock import Lock
from rowpy.support.errors import LedgerError
from rowpy.support.feedback import Feedback
from tests.support.waiting import wait_until


def age(holder):
    os.utime(holder, (time.time() - 3600,) * 2)


def test_only_one_of_many_that_break_a_lock_together_holds_it(tmp_path):
    folder, winners, start = tmp_path / "lock", [], threading.Barrier(8)
    folder.mkdir()

    def bid():
        lock = Lock(str(folder))
        start.wait()
        if lock.try_acquire():
            winners.append(lock)

    for _ in range(30):
        (folder / "0,1,0,elsewhere").touch()
        age(folder / "0,1,0,elsewhere")
        bidders = [threading.Thread(target=bid) for _ in range(start.parties)]
        for bidder in bidders:
            bidder.start()
        for bidder in bidders:
            bidder.join()
        winners.pop().release()
        assert not winners
    assert list(tmp_path.rglob("*")) == [folder]


def test_a_holder_renews_its_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "LEASE_SECONDS", 0.3)
    lock = Lock(str(tmp_path / "lock"))
    lock.acquire(Feedback())
    [holder] = (tmp_path / "lock").iterdir()
    age(holder)
    wait_until(lambda: time.time() - holder.stat().st_mtime < 600, "a renewal")
    lock.release()


def test_a_holder_that_lost_the_lock_knows_it_and_leaves_the_new_one_alone(tmp_path):
    old, new, third = (Lock(str(tmp_path / "lock")) for _ in range(3))
    assert old.try_acquire()
    assert not new.try_acquire()
    age(next((tmp_path / "lock").iterdir()))
    assert new.try_acquire()
    with pytest.raises(LedgerError, match="took the lock"):
        old.confirm()
    old.release()
    assert not third.try_acquire()
    new.release()


@pytest.mark.parametrize("renews", [False, True])
def test_a_holder_whose_clock_is_ahead_keeps_the_lock_only_while_it_renews(
    tmp_path, monkeypatch, renews
):
    clock = SimpleNamespace(time=time.time, monotonic=lambda: now)
    monkeypatch.setattr(locking, "time", clock)
    (tmp_path / "lock").mkdir()
    (holder := tmp_path / "lock/0,1,0,elsewhere").touch()
    lock, ahead, taken = Lock(str(tmp_path / "lock")), time.time() + 3600, []
    for now in (0, locking.LEASE_SECONDS - 1, locking.LEASE_SECONDS + 1):
        os.utime(holder, (ahead + now * renews,) * 2)
        taken.append(lock.try_acquire())
    assert taken == [False, False, not renews]
    if not renews:
        lock.release()
