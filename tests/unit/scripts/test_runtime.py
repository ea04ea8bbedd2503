"""The project's copy of the bash files that jobs source."""

import shutil
from pathlib import Path

from rowpy.scripts import runtime

RUNTIME = Path(runtime.shipped_runtime())


def test_an_upgrade_leaves_a_queued_jobs_runtime_alone(monkeypatch, tmp_path):
    runtime.install_runtime(state := str(tmp_path / "state"))
    old = Path(runtime.runtime_in(state))
    shutil.copytree(RUNTIME, tmp_path / "newer")
    (tmp_path / "newer/job.sh").write_text("changed")
    monkeypatch.setattr(runtime, "shipped_runtime", lambda: str(tmp_path / "newer"))
    monkeypatch.setattr(runtime, "_contents", runtime._contents.__wrapped__)
    runtime.install_runtime(state)
    assert Path(runtime.runtime_in(state), "job.sh").read_text() == "changed"
    assert (old / "job.sh").read_text() == (RUNTIME / "job.sh").read_text()
