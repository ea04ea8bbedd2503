"""After a failure: `--keep-going`, `--skip-failed`, another try, and `clean`."""

import pytest

from tests.support.status import Counts
from tests.support.sweep import FAIL, WAIT, Sweep


def failed_locally(project, *names, count=4):
    sweep = Sweep(project, count, size=count, follow_up=True)
    for name in names:
        sweep.behave(name, FAIL)
    sweep.submit("--keep-going", code=1)
    return sweep


def test_keep_going_and_skip_failed_get_a_group_past_one_bad_directory(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 5, size=5)
    sweep.behave("d0", FAIL)
    sweep.behave("d2", FAIL)
    for options, ran, counts in [
        ([], ["d0"], Counts(eligible=5, failed=1)),
        (["--skip-failed"], ["d1", "d2"], Counts(completed=1, eligible=4, failed=2)),
        (["--keep-going"], ["d0", "d2", "d3", "d4"], Counts(completed=3, eligible=2, failed=2)),
    ]:
        before = sweep.runs()
        sweep.submit(*options)
        project.drain()
        assert sorted(sweep.runs() - before) == ran
        assert sweep.counts() == counts
    assert "no eligible jobs" in sweep.submit("--skip-failed").stderr


def test_status_has_a_failed_column_only_when_there_are_failures(project):
    failed_locally(project, "d1")
    assert project.run("show", "status").lines[0].split()[-1] == "Failed"
    project.run("clean", "--failed")
    assert "Failed" not in project.run("show", "status").stdout


def test_only_a_successful_run_removes_a_mark(project):
    sweep = failed_locally(project, "d1")
    for command in (["scan"], ["clean"], ["clean", "--submitted", "--force"]):
        project.run(*command)
    assert project.status()["next"] == Counts(eligible=3, waiting=1)
    sweep.behave("d1", "")
    assert "d1" in sweep.submit().stderr.partition("warning")[2]  # its product exists
    assert sweep.counts() == Counts(completed=4)


@pytest.mark.parametrize(
    ("choice", "left"),
    [
        ([], []),
        (["d1"], ["d2"]),
        (["workspace/d2/", "--action=w*"], ["d1"]),
        (["--action=next"], ["d1", "d2"]),
    ],
)
def test_clean_failed_lets_the_chosen_products_count(project, choice, left):
    sweep = failed_locally(project, "d1", "d2")
    assert (
        f"Removed {2 - len(left)} failed mark" in project.run("clean", "--failed", *choice).stderr
    )
    assert sorted(sweep.causes()) == left
    assert sweep.counts().completed == 4 - len(left)


def test_a_mark_that_was_cleaned_while_its_job_ran_stays_away(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 2, size=2)
    sweep.behave("d0", FAIL)
    sweep.behave("d1", WAIT)
    sweep.submit("--keep-going")
    sweep.wait_until_waiting("d1")
    assert sweep.counts() == Counts(submitted=1, eligible=1, failed=1)
    project.run("clean", "--failed")
    sweep.release("d1")
    project.drain()
    assert sweep.counts() == sweep.counts() == Counts(completed=2)


def test_an_older_job_that_ends_later_does_not_undo_a_success(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 2, size=2)
    sweep.behave("d0", FAIL)
    sweep.behave("d1", WAIT)
    sweep.submit("--keep-going")
    sweep.wait_until_waiting("d1")
    sweep.behave("d0", "")
    sweep.submit()
    project.wait_for_status("work", Counts(completed=1, submitted=1))
    sweep.release("d1")
    project.drain()
    assert sweep.counts() == sweep.counts() == Counts(completed=2)


def test_clean_forgets_live_jobs_only_by_force_and_then_they_do_nothing(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 3)
    sweep.behave("d0", WAIT)
    sweep.submit("d0")
    sweep.wait_until_waiting("d0")
    project.slurm.pause()
    sweep.submit()
    for command in (["clean"], ["clean", "--submitted"]):
        assert "3 jobs may still be live" in project.run(*command, code=1).stderr
    assert "Forgot 3 jobs" in project.run("clean", "--submitted", "--force").stderr
    assert sweep.counts() == Counts(eligible=3, failed=1)
    sweep.release("d0")
    project.slurm.resume()
    project.drain()
    assert sweep.runs() == {"d0": 1}


def test_clean_takes_directories_only_with_failed(project):
    Sweep(project, 1)
    assert "only with --failed" in project.run("clean", "d0", code=2).stderr
