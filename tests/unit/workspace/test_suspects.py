"""A network file system can show a folder's new times with its old listing."""

import time
from unittest import mock

from rowpy.support.feedback import Feedback
from rowpy.workspace import loading
from rowpy.workspace.check import Check
from rowpy.workspace.products import ProductFinder


def test_a_listing_from_just_after_a_job_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "SETTLING_NANOSECONDS", -(10**10))
    (tmp_path / "workspace/a").mkdir(parents=True)
    check = Check(str(tmp_path / "workspace"), None, ["out"], [], 1, Feedback())

    def having(worked_on):
        return loading.load_index(check, str(tmp_path), 0, lambda _: worked_on).having(["out"])

    assert having({}) == 0
    (tmp_path / "workspace/a/out").touch()
    with mock.patch.multiple(ProductFinder, find=lambda *_: (0, False), find_afresh=lambda *_: 0):
        assert having({"a": int(time.time())}) == 0
    assert having({}) == 1
