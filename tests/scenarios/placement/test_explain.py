"""`rowpy explain`."""

import json

import pytest

from tests.unit.planning.planner import action_text, cluster_text

GPU = "minimum_gpus_per_job = 1; gpu_model ="


@pytest.fixture
def steps(project):
    project.workflow("""
        workspace.value_file = "value.json"
        [[action]]
        name = "first"
        command = "false {directory}"
        products = ["a.out", "b.out"]
        [[action]]
        name = "second"
        command = "true {directory}"
        products = ["c.out"]
        previous_actions = ["first"]
        group.include = [{all = [["/n", ">", 0], ["/n", "<", 5]]}]
    """)
    project.directories({"new": {"n": 1}, "done": {"n": 2}, "large": {"n": 9}})
    for product in ("new/a.out", "done/a.out", "done/b.out"):
        project.write(f"workspace/{product}")
    return project


def test_the_needs_the_choice_and_why_each_other_partition_lost(project):
    project.clusters(
        cluster_text(
            cpu="maximum_gpus_per_job = 0",
            cpu_='maximum_gpus_per_job = 0; constraint = "fast"',
            short=f'{GPU} "a100"; maximum_walltime = "30m"',
            gpu=f'{GPU} "t4"',
            gpu_=f'{GPU} "v100"',
            gpu__=f'{GPU} "a100"',
            spare=f'{GPU} "a100"; prevent_auto_select = true',
        )
    )
    work = action_text('needs.gpu_models = ["a100", "v100"]', gpus=2, threads=4)
    project.workflow(f'default.action.needs.avoid = ["n7"]\n[[action]]\n{work}')
    project.directories(2)
    assert project.run("explain", "work").stdout.splitlines() == [
        "A job of 'work' on 2 directories needs 1 process, 4 CPUs, 2 GPUs (a100 or v100), 1h, "
        "not on n7.",
        "On cluster 'site' it goes to gpu.",
        "  cpu: it takes no GPUs, and the job has 2",
        "  short: its walltime limit is 30m, and the job asks for 1h",
        "  gpu (t4): its GPU model is t4, and the job needs a100 or v100",
        "  gpu (v100): it fits, but a100 comes first",
        "  gpu (a100): chosen",
        "  spare: it fits, but is used only when an action names it",
    ]


def test_a_partition_in_custom_wins(project):
    project.clusters(cluster_text(usual=""))
    work = action_text('submit_options.site.custom = ["--partition=special"]')
    project.workflow(f"[[action]]\n{work}")
    shown = project.run("explain", "work").stdout
    assert "it goes to special" in shown and "overrides that choice" in shown


def test_no_partition_fits(project):
    project.clusters(cluster_text(small="maximum_cpus_per_job = 2"))
    project.workflow(f"[[action]]\n{action_text(processes=3)}")
    assert project.run("explain", "work").stdout.splitlines()[1:] == [
        "No partition of cluster 'site' fits.",
        "  small: it takes at most 2 CPUs, and the job has 3",
    ]


@pytest.mark.parametrize(
    ("action", "directory", "status", "reason"),
    [
        ("first", "workspace/new/", "eligible", "b.out is missing"),
        ("first", "done", "completed", "its products exist: a.out, b.out"),
        ("second", "new", "waiting", "it waits for 'first': b.out is missing"),
        ("second", "large", "excluded", "/n < 5, and the value is 9"),
    ],
)
def test_why_a_directory_has_its_status(steps, action, directory, status, reason):
    [explained] = json.loads(steps.run("explain", action, directory, "--json").stdout)["actions"]
    assert explained["directory"]["status"] == status
    assert reason in explained["directory"]["reasons"][-1]


def test_a_failure_is_explained(steps):
    steps.run("submit", "-a", "first", "new", code=1)
    assert (
        "it waits for 'first': its last run failed" in steps.run("explain", "second", "new").stdout
    )


def test_unknown_names(steps):
    assert "Did you mean 'first'?" in steps.run("explain", "frist", code=1).stderr
    assert "Did you mean 'large'?" in steps.run("explain", "first", "larg", code=1).stderr
