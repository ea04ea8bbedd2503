"""`submit` on this machine, which opens each job's shell while the job before it runs."""

import pytest

from tests.scenarios.jobs.steps import WORK, action, fail, hold, release, wait_for_start
from tests.support.status import Counts

SUBMIT = ("submit", "--yes", "--cluster=none")
SETUP = "submit_options.none.setup = '{}'"


def test_nothing_of_the_next_job_runs_early_or_after_a_failure(project):
    project.workflow(action("a", SETUP.format('echo "${directories[@]}" >> set-up')))
    project.directories(3)
    fail(project, "a", "d1")
    assert "--action a --failed" in project.run(*SUBMIT, code=1).stderr
    assert project.read("set-up") == "d0\nd1\n"
    assert project.status()["a"] == Counts(completed=1, eligible=2, failed=1)


def test_the_waiting_shell_does_nothing_once_rowpy_is_killed(project):
    project.workflow(action("a"))
    project.directories(2)
    hold(project, "a", "d0")
    submit = project.start(*SUBMIT)
    wait_for_start(project, "a", "d0")
    submit.send_signal(9)
    submit.wait(code=-9)
    release(project, "a", "d0")
    project.wait_for_status("a", Counts(completed=1, eligible=1))
    assert project.having("ran-a") == ["d0"]


def test_the_command_reads_nothing_from_stdin_and_sees_the_setups_variables(project):
    command = '{ cat; echo "$items $code $now $line"; } > workspace/{directory}/a'
    project.workflow(action("a", SETUP.format("items=1 code=2 now=3 line=4"), command=command))
    project.directories(1)
    project.run(*SUBMIT, input="typed\n")
    assert project.read("workspace/d0/a") == "1 2 3 4\n"


@pytest.mark.parametrize("prefix", ["", "nohup"])
def test_a_strict_setup_holds_for_the_command_alone(project, prefix):
    project.workflow(action("a", SETUP.format("set -eu"), command=WORK + "true", size=0))
    project.directories(3)
    fail(project, "a", "d1")
    project.shell(f"{prefix} rowpy {' '.join(SUBMIT)} --keep-going", code=1)
    assert project.status()["a"] == Counts(completed=2, eligible=1, failed=1)


def test_a_packed_job_writes_to_the_terminal(project):
    command = "echo hello {directory}\n" + WORK
    project.workflow(action("a", "group.parallel = true", command=command, size=0))
    project.directories(2)
    screen = project.start(*SUBMIT, terminal=True).wait().stdout
    assert sorted(screen.splitlines()[-2:]) == ["hello d0", "hello d1"]
