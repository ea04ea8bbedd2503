"""The plan, status and report count the CPUs or GPUs that a job holds."""

import json
import re

import pytest

from tests.scenarios.jobs.steps import action
from tests.unit.planning.planner import action_text, cluster_text

WHOLE = "whole_nodes = true; cpus_per_node = 8; gpus_per_node = 4"
SHARED = "cpus_per_node = 8; gpus_per_node = 4"
PACKED = 'group.parallel = true; submit_options.site.partition = "p"'


def remaining(project, *arguments):
    [row] = json.loads(project.run("show", "status", "--json", *arguments).stdout)["actions"]
    return row["remaining_cpu_hours"] + row["remaining_gpu_hours"]


def ceiling(project, *arguments):
    plan = project.run("submit", "--dry-run", *arguments).stderr
    return float(re.search(r"may use up to ([0-9.]+) [CG]PU-hours", plan)[1])


@pytest.mark.parametrize(
    ("partition", "keys", "resources", "hours"),
    [
        (SHARED, "", {"processes": 2}, 2),
        (WHOLE, "", {"processes": 2}, 8),
        (WHOLE, "", {"processes": 9}, 16),
        (WHOLE, "group.maximum_size = 2", {}, 16),
        (WHOLE, "", {"gpus": 1}, 4),
        (SHARED, 'submit_options.site.custom = ["--exclus"]', {}, 8),
        (f'{SHARED}; slurm_gpus_per_task = "--gres=gpu:"', "", {"processes": 5, "gpus": 1}, 6),
        ("require_cpus_multiple_of = 8", PACKED, {}, 8),
    ],
)
def test_status_agrees_with_the_plan(project, partition, keys, resources, hours):
    project.clusters(cluster_text(p=partition))
    project.workflow(f"[[action]]\n{action_text(keys, **resources)}")
    project.directories(3)
    assert (remaining(project), ceiling(project)) == (hours, hours)


def test_a_built_in_site_bills_a_node_for_each_small_job(project):
    project.workflow(action("a"))
    project.directories(2)
    assert remaining(project, "--cluster=frontera") == ceiling(project, "--cluster=frontera") == 112
    assert remaining(project, "--cluster=none") == 2


@pytest.mark.parametrize(
    "keys", ["", 'submit_options.site.partition = "q"', 'submit_options.site.custom = ["\'"]']
)
def test_status_counts_what_is_asked_where_no_job_can_be_planned(project, keys):
    project.clusters(cluster_text(p=f"{WHOLE}; maximum_cpus_per_job = 1"))
    project.workflow(f"[[action]]\n{action_text(keys, processes=2)}")
    project.directories(1)
    project.run("submit", "--dry-run", code=1)
    assert remaining(project) == 2


def test_report_counts_what_slurm_allocated(slurm_project):
    project = slurm_project
    project.clusters(
        cluster_text(name="sandbox", wholenode="whole_nodes = true; cpus_per_node = 8")
    )
    project.workflow(action("a", command="sleep 2; touch workspace/{directory}/a"))
    project.directories(1)
    [job] = json.loads(project.run("submit", "--yes", "--json").stdout)["submitted"]
    project.drain()
    allocated = int(project.show_job(job["id"])["NumCPUs"])

    [usage] = json.loads(project.run("report", "--json").stdout)["actions"]

    assert allocated == 8 and usage["longest_seconds"] >= 2
    assert usage["cpu_hours"] == pytest.approx(allocated * usage["longest_seconds"] / 3600)
