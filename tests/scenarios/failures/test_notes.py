"""The disk says what is unfinished, whatever is renamed, moved, copied or deleted."""

import json
import os
import shutil

import pytest

from rowpy.workspace.notes import note_name
from tests.scenarios.jobs.steps import (
    WORK,
    action,
    attempts,
    hold,
    release,
    run_arguments,
    wait_for_start,
)
from tests.support.project import SlurmProject
from tests.support.status import Counts
from tests.support.sweep import FAIL, WAIT, Sweep
from tests.support.waiting import wait_until

FAILED = Counts(eligible=1, failed=1)
NOTE = note_name("out")


def submit_and_wait(project, *arguments):
    project.run("submit", *arguments, code=None)
    if isinstance(project, SlurmProject):
        project.drain()


def failed_sweep(project, **options):
    sweep = Sweep(project, 1, **options)
    sweep.behave("d0", FAIL)
    submit_and_wait(project)
    return sweep


def rename_action(project):
    project.workflow(project.read("workflow.toml").replace('name = "', 'name = "new-'))


def only_row(project, name):
    listing = project.run("show", "directories", f"--action={name}", "--json")
    [row] = json.loads(listing.stdout)["directories"]
    return row


@pytest.mark.parametrize("looked", [False, True], ids=["at once", "after a status"])
def test_a_failure_follows_a_renamed_action_and_directory(anywhere, looked):
    failed_sweep(anywhere)
    if looked:
        anywhere.status()
    rename_action(anywhere)
    (anywhere.workspace / "d0").rename(anywhere.workspace / "e0")
    assert anywhere.status() == anywhere.status("--cached") == {"new-work": FAILED}
    assert only_row(anywhere, "new-work")["exit_code"] == 3
    (anywhere.workspace / "e0/behaviour").unlink()
    submit_and_wait(anywhere)
    assert anywhere.status() == {"new-work": Counts(completed=1)}
    assert os.listdir(anywhere.workspace / "e0") == ["out"]


def test_a_copy_without_the_ledger_knows_what_is_unfinished(anywhere):
    sweep = failed_sweep(anywhere, follow_up=True)
    shutil.rmtree(anywhere.root / ".rowpy")
    assert anywhere.status() == {"work": FAILED, "next": Counts(waiting=1)}
    assert sweep.causes() == {"d0": "unfinished"}
    assert "Removed 1 failed mark" in anywhere.run("clean", "--failed").stderr
    assert anywhere.status("--cached")["work"] == Counts(completed=1)
    assert sorted(os.listdir(anywhere.workspace / "d0")) == ["behaviour", "out"]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_directory_that_is_made_anew_has_no_past(anywhere, by_hand):
    sweep = failed_sweep(anywhere)
    shutil.rmtree(anywhere.workspace / "d0")
    anywhere.write("workspace/d0/out" if by_hand else "workspace/d0/other")
    assert sweep.counts() == (Counts(completed=1) if by_hand else Counts(eligible=1))


def test_a_command_that_empties_its_directory_and_fails_is_still_unfinished(project):
    command = "rm -r workspace/{directory}; mkdir workspace/d0; touch workspace/d0/a; "
    project.directories(1)
    for ending in ("exit 1", "kill -9 0"):
        project.workflow(action("a", command=command + ending))
        project.run("submit", "--cluster=none", code=1)
        shutil.rmtree(project.root / ".rowpy")
        assert project.status()["a"] == FAILED


def test_a_note_holds_for_every_action_that_has_the_product(project):
    sweep = failed_sweep(project)
    project.workflow(sweep.workflow + action("out"))
    assert project.status() == {"work": FAILED, "out": FAILED}


@pytest.mark.parametrize("change", ["action", "directory", "ledger"])
def test_a_running_job_keeps_its_directory_through_any_change(anywhere, change):
    anywhere.workflow(action("a", "retry.grace = '0s'", command=WORK.replace("$ACTION_NAME", "a")))
    anywhere.directories(1)
    hold(anywhere, "a", "d0")
    first = anywhere.start("submit")
    wait_for_start(anywhere, "a", "d0")
    if isinstance(anywhere, SlurmProject):
        first.wait()
    name, directory = "a", "d0"
    if change == "action":
        name = "new-a"
        rename_action(anywhere)
    elif change == "directory":
        directory = (anywhere.workspace / "d0").rename(anywhere.workspace / "e0").name
    else:
        shutil.rmtree(anywhere.root / ".rowpy")
    anywhere.write(f"workspace/{directory}/a", "half")
    assert anywhere.status()[name] == anywhere.status(directory)[name] == Counts(submitted=1)
    assert "no eligible jobs" in anywhere.run("submit").stderr
    run = anywhere.start(*run_arguments())
    run.expect("Taking over")
    release(anywhere, "a", directory)
    run.wait()
    assert anywhere.status()[name] == Counts(completed=1)
    assert attempts(anywhere, "a", directory) == [1]


@pytest.mark.parametrize("products", ['["out"]', "[]"])
def test_a_queued_job_follows_its_renamed_action(slurm_project, products):
    project, sweep = slurm_project, Sweep(slurm_project, 2)
    project.workflow(sweep.workflow.replace('["out"]', products))
    project.slurm.pause()
    sweep.submit()
    rename_action(project)
    assert project.status() == {"new-work": Counts(submitted=2)}
    assert "no eligible jobs" in project.run("submit").stderr


def test_a_queued_job_leaves_a_renamed_directory_to_the_next(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 1)
    project.slurm.pause()
    sweep.submit()
    (project.workspace / "d0").rename(project.workspace / "e0")
    sweep.names = ["e0"]
    sweep.submit()
    sweep.assert_each_runs_once()


def test_a_job_whose_ledger_was_deleted_begins_no_more(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 3, size=3)
    sweep.behave("d0", WAIT)
    sweep.submit()
    sweep.wait_until_waiting("d0")
    shutil.rmtree(project.root / ".rowpy")
    assert sweep.counts() == Counts(submitted=1, eligible=2)
    sweep.submit()
    sweep.release("d0")
    sweep.assert_each_runs_once()


def test_a_project_that_is_moved_with_live_jobs_says_so_and_loses_nothing(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 3, size=2)
    sweep.behave("d0", WAIT)
    sweep.submit("d0", "d1")
    sweep.wait_until_waiting("d0")
    project.slurm.pause()
    sweep.submit()
    old, project.root = project.root, project.root.rename(project.base / "moved")
    project.workspace = project.root / "workspace"
    assert f"moved from {old}" in project.run("show", "status").stderr
    sweep.release("d0")
    project.slurm.resume()
    project.drain()
    assert sweep.counts() == Counts(completed=1, eligible=2, failed=1)
    said = project.run("logs", "d2", code=1).stderr
    assert f"moved from {old}" in said and "signal 53" not in said
    sweep.submit()
    sweep.assert_each_runs_once()


def test_a_job_skips_what_is_done_and_what_another_has_begun(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 3, size=3)
    project.slurm.pause()
    sweep.submit()
    project.write("workspace/d0/out")
    project.write(f"workspace/d1/{NOTE}", "1 rp0123456789.0 0 0 0 -\n")
    project.slurm.resume()
    project.drain()
    assert sweep.runs() == {"d2": 1}
    assert sweep.counts() == Counts(completed=2, eligible=1, failed=1)


@pytest.mark.parametrize("retried", [False, True])
def test_projects_that_share_a_workspace_run_each_directory_once(project, retried):
    command = "echo {directory} >> ../runs; touch ../workspace/{directory}/a"
    names = project.directories(200)
    for name in names if retried else ():
        project.write(f"workspace/{name}/{note_name('a')}", "1 rp0123456789.0 0 0 0 -\n")
    # The setups wait for one another, so that all have planned everything before any begins.
    setup = "touch ../ready-$$; until [ $(ls ../ready-* | wc -l) = 3 ]; do sleep 0.01; done"
    keys = f"submit_options.none.setup = '{setup}'"
    for copy in "xyz":
        workflow = action("a", keys, command=command, size=0)
        project.write(f"{copy}/workflow.toml", f"workspace.path = '../workspace'\n{workflow}")
    for submit in [project.start("submit", "--cluster=none", cwd=copy) for copy in "xyz"]:
        submit.wait()
    assert sorted(project.read("runs").split()) == names
    assert project.status(cwd="x")["a"] == Counts(completed=200)


def test_a_directory_that_cannot_be_written_does_not_start(project, other_user):
    sweep = Sweep(project, 2, size=2)
    project.share()
    (project.workspace / "d0").chmod(0o555)
    sweep.submit("--keep-going", user=other_user, code=1)
    assert sweep.runs() == {"d1": 1}
    assert sweep.causes() == {"d0": "could not start"}


def test_a_failure_that_slurm_reports_afterwards_gets_its_note(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 1)
    sweep.submit()
    project.drain()
    project.wrap("squeue", '"$REAL" "$@" | sed s/COMPLETED/OUT_OF_MEMORY/')
    assert sweep.causes() == {"d0": "out of memory"}
    shutil.rmtree(project.root / ".rowpy")
    assert sweep.counts() == FAILED


def test_a_cancelled_group_is_judged_by_the_file_servers_clock(slurm_project):
    behind = "touch -d '-2 minutes' workspace/d0/{,.}[a-z]*"
    command = f"touch workspace/d0/a; {behind}; touch begun; sleep 600 # {{directories}}"
    slurm_project.workflow(action("a", command=command))
    slurm_project.directories(1)
    slurm_project.run("submit")
    wait_until((slurm_project.root / "begun").exists)
    slurm_project.slurm.cancel_all()
    assert slurm_project.status()["a"] == FAILED


def test_a_killed_group_keeps_what_it_finished_before_its_last_minute(project):
    earlier = "touch -d '-10 minutes' workspace/*/.a*; touch -d '-5 minutes' workspace/d0/a"
    command = f"{earlier}; touch workspace/d1/a; kill -9 0 # {{directories}}"
    project.workflow(action("a", command=command, size=0))
    project.directories(2)
    project.run("submit", "--cluster=none", code=1)
    assert project.status()["a"] == Counts(completed=1, eligible=1, failed=1)
    assert os.listdir(project.workspace / "d0") == ["a"]


@pytest.mark.parametrize("product", ["a/b/c", "é" * 120, "it's $odd %2F", "-rf"])
def test_any_product_can_have_a_note(project, product):
    command = 'mkdir -p "$(dirname "$P")"; touch "$P"; [ "$ACTION_ATTEMPT" = 2 ] # {directory}'
    workflow = action("a", command=command).replace('["a"]', json.dumps([product]))
    project.workflow(workflow)
    project.directories(1)
    project.env["P"] = f"workspace/d0/{product}"
    project.run("submit", "--cluster=none", code=1)
    shutil.rmtree(project.root / ".rowpy")
    assert project.status()["a"] == FAILED
    project.run("submit", "--cluster=none")
    assert os.listdir(project.workspace / "d0") == [product.partition("/")[0]]


def test_processes_are_launched_only_for_the_directories_that_are_left(slurm_project):
    ranks = """sh -c 'echo "$*" >> ranks; touch workspace/$1/a' sh {directories}"""
    mpi = ('launchers = ["mpi"]', "resources.processes.per_directory = 2")
    slurm_project.workflow(action("a", *mpi, command=ranks, size=0))
    slurm_project.directories(2)
    slurm_project.slurm.pause()
    slurm_project.run("submit")
    slurm_project.write("workspace/d0/a")
    slurm_project.slurm.resume()
    slurm_project.drain()
    assert slurm_project.read("ranks") == "d1\nd1\n"
