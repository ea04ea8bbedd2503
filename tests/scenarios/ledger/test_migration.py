"""An upgrade from the release that wrote format 1, with that release's own code."""

import itertools
import shutil
import subprocess
import sys

import pytest

from tests.scenarios.exactly_once.test_kills import opened, strike
from tests.support.pages import REPOSITORY
from tests.support.status import Counts
from tests.support.sweep import FAIL, WAIT, Sweep

FORMAT_1 = "97f0f20"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A function that runs the old rowpy in a project."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.xfail("this checkout lacks the history that holds the old release")
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)

    def run(project, *arguments, code=0):
        command = [sys.executable, "-m", "rowpy", *arguments]
        return project.spawn(command, env={"PYTHONPATH": folder}).wait(code)

    return run


def test_jobs_that_are_queued_and_running_across_the_upgrade(slurm_project, release):
    project, sweep = slurm_project, Sweep(slurm_project, 5)
    sweep.behave("d1", FAIL)
    sweep.behave("d2", WAIT)
    release(project, "submit", "d0", "d1")
    project.drain()
    release(project, "submit", "d2")
    sweep.wait_until_waiting("d2")
    project.slurm.pause()
    release(project, "submit", "d3")
    assert sweep.counts() == Counts(completed=1, submitted=2, eligible=2, failed=1)
    assert "Upgrade rowpy" in release(project, "submit", code=1).stderr
    assert "Recorded 1 earlier result " in sweep.submit("--skip-failed").stderr
    sweep.release("d2")
    project.slurm.resume()
    project.drain()
    assert sweep.counts() == Counts(completed=4, eligible=1, failed=1)
    assert sweep.runs() == dict.fromkeys(sweep.names, 1)
    assert "exit code 3" in project.run("history", "d1").stdout


def test_a_kill_at_each_step_of_the_migration(project, release):
    sweep = Sweep(project, 3)
    sweep.behave("d1", FAIL)
    release(project, "run", code=1)
    shutil.copytree(project.root, before := project.base / "before")
    for step in itertools.count(1):
        shutil.rmtree(project.root)
        shutil.copytree(before, project.root)
        if not strike(project, "SIGKILL", step, "show", "status"):
            break
        with opened(project) as api:
            found = [(d.status, d.exit_code, d.stale) for d in api.directories(action="work")]
            assert found[1] == ("eligible", 3, False), f"step {step}"
            assert found[0] == found[2] == ("completed", None, False), f"step {step}"
            assert api.report()[0].jobs == 3, f"step {step}"
        assert not list(project.root.glob(".rowpy/ledger/history/??????????.jsonl"))
    assert step > 10
