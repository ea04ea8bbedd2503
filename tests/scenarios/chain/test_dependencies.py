"""How a chain is put to Slurm: arrays, what each job waits for, and the plan."""

import json

import pytest

from tests.scenarios.jobs.steps import GATHER, action, attempts, fail, hold, release, wait_for_start
from tests.support.sandbox_config import CLUSTERS_TOML
from tests.support.status import Counts
from tests.support.waiting import wait_until

LINE = action("a") + action("b", after="a") + action("c", after="b")
DIAMOND = action("a") + action("b", after="a") + action("x", after="a") + action("c", after="bx")
SHORTCUT = action("a") + action("b", after="a") + action("c", after="ab")


def wait_for_products(project, name, directories):
    wait_until(lambda: project.having(name) == directories, f"{name} in {directories}")


@pytest.mark.parametrize(
    ("workflow", "slow", "options", "calls"),
    [
        pytest.param(LINE, "a", [], 3, id="line"),
        pytest.param(LINE, "a", ["--no-array"], 9, id="no arrays"),
        pytest.param(DIAMOND, "x", [], 4, id="diamond"),
        pytest.param(SHORTCUT, "a", [], 3, id="shortcut"),
    ],
)
def test_a_job_waits_only_for_its_own_parents(slurm_project, workflow, slow, options, calls):
    slurm_project.workflow(workflow)
    slurm_project.directories(3)
    hold(slurm_project, slow, "d1")
    sbatch = slurm_project.wrap("sbatch")
    slurm_project.run("submit", "--chain", "--yes", *options)
    assert sbatch.count == calls
    wait_for_products(slurm_project, "c", ["d0", "d2"])
    release(slurm_project, slow, "d1")
    slurm_project.drain()
    assert slurm_project.status()["c"] == Counts(completed=3)


def test_groups_that_do_not_line_up_wait_for_all_their_parents_and_no_others(slurm_project):
    slurm_project.workflow(
        action("a") + action("b", after="a", command=GATHER, size=2) + action("c", after="b")
    )
    slurm_project.directories(4)
    hold(slurm_project, "a", "d3")
    slurm_project.run("submit", "--chain", "--yes")
    wait_for_products(slurm_project, "c", ["d0", "d1"])
    release(slurm_project, "a", "d3")
    slurm_project.drain()
    assert slurm_project.read("groups-b") == "d0 d1\nd2 d3\n"
    assert slurm_project.status()["c"] == Counts(completed=4)


def test_a_diamond_drains_after_a_failure_even_where_scontrol_is_refused(slurm_project):
    slurm_project.workflow(DIAMOND)
    slurm_project.directories(2)
    fail(slurm_project, "x", "d0")
    slurm_project.wrap("scontrol", "echo 'Access denied' >&2; exit 1")
    slurm_project.run("submit", "--chain", "--yes")
    slurm_project.drain()
    assert slurm_project.having("ran-c") == ["d1"]


def test_it_builds_on_queued_jobs_and_names_none_that_has_ended(slurm_project):
    slurm_project.workflow(LINE)
    slurm_project.directories(4)
    slurm_project.run("submit", "--yes", "d0")
    slurm_project.drain()
    hold(slurm_project, "a", "d2", "d3")
    slurm_project.run("submit", "--yes", "--action=a")
    wait_until(lambda: len(slurm_project.queue()) == 2, "d1's job to end")
    array = slurm_project.queue()[0].id.partition("_")[0]
    sbatch = slurm_project.wrap("sbatch")
    slurm_project.run("submit", "--chain", "--yes")
    free, paired = sbatch.calls[:2]
    assert not any(word.startswith("--dependency") for word in free)
    assert {"--array=1-2", f"--dependency=aftercorr:{array}?afterany:{array}"} <= set(paired)
    wait_for_products(slurm_project, "c", ["d0", "d1"])
    assert "no eligible jobs" in slurm_project.run("submit", "--chain", "--yes").stderr
    release(slurm_project, "a", "d2", "d3")
    slurm_project.drain()
    assert all(attempts(slurm_project, n, f"d{d}") == [1] for n in "abc" for d in range(4))


def test_nothing_stays_pending_when_parents_are_cancelled_before_they_start(slurm_project):
    slurm_project.workflow(LINE)
    slurm_project.directories(3)
    slurm_project.slurm.pause()
    slurm_project.run("submit", "--chain", "--yes")
    by_step = {(job.name[0], job.id[-1]): job.id for job in slurm_project.queue()}
    slurm_project.slurm.run("scancel", by_step["a", "0"], by_step["b", "2"])
    slurm_project.slurm.resume()
    slurm_project.drain()
    assert slurm_project.having("ran-c") == ["d1"]
    assert slurm_project.status()["c"] == Counts(completed=1, waiting=2)


def test_a_dependency_of_the_users_own_holds_too(slurm_project):
    slurm = slurm_project.slurm
    gate = slurm.run("sbatch", "--parsable", "--hold", "--output=/dev/null", "--wrap=true").strip()
    custom = f'submit_options.sandbox.custom = ["--dependency=afterany:{gate}"]'
    slurm_project.workflow(action("a") + action("b", custom, after="a"))
    slurm_project.directories(2)
    hold(slurm_project, "a", "d0", "d1")
    slurm_project.run("submit", "--chain", "--yes")
    wait_for_start(slurm_project, "a", "d0", "d1")
    children = [job.id for job in slurm_project.queue() if job.name.startswith("b-")]
    assert all(f"afterany:{gate}(" in slurm.show_job(job)["Dependency"] for job in children)
    slurm.run("scancel", gate)
    release(slurm_project, "a", "d0")
    wait_for_products(slurm_project, "b", ["d0"])


def test_under_a_cap_no_job_goes_in_without_its_parent(slurm_project):
    limited = '[default.action]\nsubmit_options.sandbox.account = "limited"\n'
    slurm_project.workflow(limited + LINE)
    slurm_project.directories(3)
    slurm_project.slurm.pause()
    assert "4 jobs remain" in slurm_project.run("submit", "--chain", "--yes").stderr
    assert [counts.submitted for counts in slurm_project.status().values()] == [3, 2, 0]


def test_the_plan_and_the_budget_cover_the_whole_chain(slurm_project):
    priced = CLUSTERS_TOML.replace("identify.", 'price_unit = "SU"\nidentify.')
    slurm_project.clusters(priced.replace('"shared"', '"shared"\nprice_per_cpu_hour = 1'))
    slurm_project.workflow(LINE)
    slurm_project.directories(2)
    plan = json.loads(slurm_project.run("submit", "--chain", "--dry-run", "--json").stdout)
    assert (len(plan["jobs"]), plan["maximum_cost"]) == (6, 6)
    refusal = slurm_project.run("submit", "--chain", "--yes", "--budget=5", code=1)
    assert "can cost 6 SU" in refusal.stderr
    assert slurm_project.queue() == []


def test_a_mistake_in_a_later_step_stops_the_whole_chain(slurm_project):
    slurm_project.workflow(
        action("a")
        + action(
            "b",
            "resources.gpus_per_process = 1",
            'submit_options.sandbox.partition = "shared"',
            after="a",
        )
    )
    slurm_project.directories(1)
    assert "No partition" in slurm_project.run("submit", "--chain", "--yes", code=1).stderr
    assert slurm_project.queue() == []


def test_plain_submit_and_an_action_filter_leave_the_waiting_steps_alone(slurm_project):
    slurm_project.workflow(LINE)
    slurm_project.directories(2)
    slurm_project.slurm.pause()
    slurm_project.run("submit", "--yes", "d0")
    slurm_project.run("submit", "--chain", "--yes", "--action=c")
    assert [counts.submitted for counts in slurm_project.status().values()] == [1, 0, 0]
    slurm_project.run("submit", "--chain", "--yes", "--action=b")
    assert [counts.submitted for counts in slurm_project.status().values()] == [1, 1, 0]
