"""An sbatch that fails, hangs, chatters, or meets the site's cap."""

import json

import pytest

from tests.support.status import Counts
from tests.support.sweep import DOWN, Sweep

TIMED_OUT = """
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2
exit 1
"""
ACCEPT = '"$REAL" "$@" >/dev/null\n'

ANSWERS_FOR_A_QUEUED_JOB = {
    "banners": 'echo "Welcome to Stampede3"; "$REAL" "$@"; echo "Quota: 91 of 100"',
    "numbers in banners": 'echo 2024; "$REAL" "$@"; echo 999',
    "notice": 'echo "sbatch: error: your allocation ends in 3 days" >&2; "$REAL" "$@"',
    "id;cluster": 'echo "$("$REAL" "$@");sandbox"',
    "sentence": 'echo "Submitted batch job $("$REAL" "$@") on cluster sandbox"',
    "silence": ACCEPT,
    "socket timeout": ACCEPT + TIMED_OUT,
    "failing wrapper": ACCEPT + 'echo "error: cannot write the audit log" >&2; exit 1',
    "crash": ACCEPT + "kill -SEGV $$",
}


def listed_ids(project):
    return sorted(project.run("show", "jobs", "--short").lines)


@pytest.mark.parametrize("answer", ANSWERS_FOR_A_QUEUED_JOB)
def test_whatever_sbatch_answers_an_accepted_job_is_known_by_its_id(any_site, answer):
    project, sweep = any_site, Sweep(any_site)
    project.slurm.pause()
    sbatch = project.wrap("sbatch", ANSWERS_FOR_A_QUEUED_JOB[answer])
    first = sweep.submit()
    assert ("ends in 3 days" in first.stderr) == (answer == "notice")
    sweep.submit()
    assert sbatch.count == 1
    assert listed_ids(project) == sorted(job.id for job in project.queue())
    assert len(project.queue()) == 6


def test_an_sbatch_that_hangs_after_slurm_took_the_job(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project)
    project.wrap("sbatch", ACCEPT + "sleep 600")
    assert "no answer in 4 s" in sweep.submit(env={"ROW_SLURM_TIMEOUT": "4"}).stderr
    sweep.submit()
    sweep.assert_each_runs_once()


def test_an_unclear_answer_for_a_job_that_never_arrived(any_site):
    project, sweep = any_site, Sweep(any_site, 3)
    project.slurm.pause()
    project.wrap("sbatch", f'if ((CALL == 2)); then\n{TIMED_OUT}\nfi\nexec "$REAL" "$@"')
    said = sweep.submit("--no-array", code=1).stderr
    assert "Submit again" in said and "Slurm took 1 job" in said
    assert sweep.counts() == Counts(submitted=1, eligible=2)
    sweep.submit()
    assert len(project.queue()) == 3


def test_an_unclear_answer_while_the_queue_is_down_stays_submitted(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project)
    project.slurm.pause()
    sbatch, squeue = project.wrap("sbatch", ACCEPT + TIMED_OUT), project.wrap("squeue", DOWN)
    assert "counts as submitted until" in sweep.submit(code=1).stderr
    sbatch.remove()
    assert sweep.counts() == Counts(submitted=6)
    sweep.submit(code=1)
    squeue.remove()
    sweep.submit()
    assert len(listed_ids(project)) == 6
    sweep.assert_each_runs_once()


def test_a_refusal_is_relayed_and_leaves_the_work_eligible(slurm_project):
    sweep = Sweep(slurm_project, keys='submit_options.sandbox.account = "nonesuch"')
    assert "Invalid account" in sweep.submit(code=1).stderr
    assert sweep.counts() == Counts(eligible=6)


def test_without_sbatch_the_work_stays_eligible(slurm_project):
    sweep = Sweep(slurm_project)
    slurm_project.wrap("sbatch", 'exec /no/such/sbatch "$@"')
    assert "No such file" in sweep.submit(code=1).stderr
    assert sweep.counts() == Counts(eligible=6)


def test_a_job_that_went_to_another_cluster_is_asked_about_there(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 2)
    project.slurm.pause()
    project.wrap("sbatch", 'echo "$("$REAL" "$@");annex"')
    there = 'exec "$REAL" "${@/#--clusters=annex/--clusters=sandbox}"'
    squeue, scancel = project.wrap("squeue", there), project.wrap("scancel", there)
    sweep.submit()
    assert sweep.counts() == Counts(submitted=2)
    project.run("cancel", "--yes")
    assert not project.queue()
    assert squeue.calls and scancel.calls
    assert all("--clusters=annex" in call for call in squeue.calls + scancel.calls)


@pytest.mark.parametrize("manner", [(), ("--no-array",)], ids=["array", "single jobs"])
def test_the_sites_cap_is_filled_and_the_rest_is_reported(slurm_project, manner):
    project = slurm_project
    sweep = Sweep(project, 9, keys='submit_options.sandbox.account = "limited"')
    project.slurm.pause()
    sweep.submit("-n", "2")
    said = sweep.submit(*manner).stderr
    assert "4 jobs remain" in said and "AssocMaxSubmitJobLimit" in said
    assert len(project.queue()) == 5
    report = json.loads(sweep.submit("--json", *manner).stdout)
    assert (report["submitted"], report["remaining"]) == ([], 4)
    assert sweep.counts() == Counts(submitted=5, eligible=4)
    project.slurm.resume()
    project.drain()
    sweep.submit(*manner)
    sweep.assert_each_runs_once()


def test_another_limit_is_an_error_and_not_a_full_queue(slurm_project):
    sweep = Sweep(slurm_project)
    refusal = """
        echo "sbatch: error: AssocGrpBillingMinutes" >&2
        echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy" \\
            "(job submit limit, user's size and/or time limits)" >&2
        exit 1
    """
    slurm_project.wrap("sbatch", refusal)
    assert "AssocGrpBillingMinutes" in sweep.submit(code=1).stderr
    assert sweep.counts() == Counts(eligible=6)
