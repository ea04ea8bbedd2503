"""The Python API and the command, on one project."""

import shutil

import pytest

import rowpy
from tests.support.small_workflow import SWEEP
from tests.support.status import Counts


@pytest.fixture
def api(sweep, open_api):
    return open_api(sweep)


def test_a_plan_changes_nothing_and_submit_runs_just_it(api, sweep):
    plan = api.plan(where="/code == 0")
    plan.jobs[0].directories.append("b")
    assert len(plan.scripts()) == 2
    assert not (sweep.root / ".rowpy/ledger").exists()

    receipt = api.submit(plan)

    assert [job.directories for job in receipt.jobs] == [["a"], ["c"]]
    assert sweep.read("ran") == "a\nc\n"
    assert sweep.status()["simulate"] == Counts(completed=2, eligible=1)


CHANGES = {
    "product": lambda project: project.write("workspace/c/out.dat"),
    "value": lambda project: project.directories({"c": {"t": 2, "code": 1}}),
    "directory": lambda project: shutil.rmtree(project.workspace / "c"),
    "workflow": lambda project: project.workflow(SWEEP.replace("echo", "/bin/echo")),
    "submission": lambda project: project.run("submit", "b", code=1),
    "launchers": lambda project: project.launchers('[mpi.none]\nexecutable = "mpiexec"'),
    "cluster": lambda project: project.clusters(
        '[[cluster]]\nname = "new"\nscheduler = "bash"\nidentify.always = true'
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_stale_plan_is_refused_whole(api, sweep, change):
    plan = api.plan()
    CHANGES[change](sweep)
    with pytest.raises(rowpy.StalePlanError):
        api.submit(plan)
    assert "a" not in sweep.having("out.dat")
