"""The plan before the prompt: its layout, budgets, --check and JSON."""

import json

import pytest

from tests.unit.planning.planner import action_text, cluster_text

CLUSTER = cluster_text(
    'price_unit = "SU"',
    cpu="maximum_gpus_per_job = 0; warn_cpus_not_multiple_of = 2",
    gpu="price_per_gpu_hour = 1.48",
)
TRAIN = action_text("group.maximum_size = 2", name="train", gpus=2, walltime="3h")
PREPARE = action_text(name="prepare")


@pytest.fixture
def priced(project):
    project.clusters(CLUSTER)
    project.workflow(f"[[action]]\n{PREPARE}[[action]]\n{TRAIN}")
    project.directories(3)
    return project


def plan_of(project, *arguments, **options):
    return json.loads(project.run("submit", "--dry-run", "--json", *arguments, **options).stdout)


def test_the_plan_ends_with_the_ceiling_even_after_a_dry_runs_scripts(priced):
    assert priced.shell("rowpy submit --dry-run 2>&1").stdout.splitlines()[-6:] == [
        "Cluster: site",
        "Action   Jobs  Directories  Partition  Each job            At most",
        "prepare     1            3  cpu        1 CPU, 1h           unknown",
        "train       2            3  gpu        1 CPU, 2 GPUs, 3h  17.76 SU",
        "warning: 'prepare' asks for 1 CPU, and partition 'cpu' is meant for multiples of 2.",
        "3 jobs may use up to 1 CPU-hours and 12 GPU-hours. "
        "Some prices are unknown; the rest cost at most 17.76 SU.",
    ]


def test_the_ceiling_is_the_last_line_before_the_question(priced):
    priced.wrap("sbatch", "exit 1")
    process = priced.start("submit", "-a", "train", terminal=True)
    process.expect("[y/N]")
    process.type("n\n")
    *_, ceiling, question, _ = process.wait().stdout.splitlines()
    assert ceiling.endswith("cost at most 17.76 SU.")
    assert question.startswith("Submit?")


def test_many_sizes_of_one_action_share_a_row(project):
    project.clusters(cluster_text(p="price_per_cpu_hour = 1"))
    project.workflow("""
        workspace.value_file = "value.json"
        [[action]]
        name = "work"
        command = "true {directory}"
        group = {sort_by = ["/size"], split_by_sort_key = true}
    """)
    project.directories({f"d{size}{n}": {"size": size} for size in range(5) for n in range(size)})
    row = project.run("submit", "--dry-run").stderr.splitlines()[2]
    assert row.split() == ["work", "4", "10", "p", "up", "to", "1", "CPU,", "4h", "10"]


def test_hours_count_all_of_a_whole_node(project):
    project.clusters(cluster_text(p="cpus_per_node = 32; whole_nodes = true"))
    project.workflow(f"[[action]]\n{PREPARE}")
    project.directories(1)
    assert "up to 32 CPU-hours. Prices are unknown." in project.run("submit", "--dry-run").stderr


def test_json_has_one_entry_for_each_group(priced):
    plan = plan_of(priced)
    assert [
        (j["action"], j["directories"], j["partition"], j["maximum_cost"]) for j in plan["jobs"]
    ] == [
        ("prepare", ["d0", "d1", "d2"], "cpu", None),
        ("train", ["d0", "d1"], "gpu", 8.88),
        ("train", ["d2"], "gpu", 8.88),
    ]
    assert plan["maximum_cost"] is None
    assert plan_of(priced, "-a", "train")["maximum_cost"] == 17.76
    assert plan_of(priced, "-n", "0")["maximum_cost"] == 0


@pytest.mark.parametrize("dry_run", [["--dry-run"], []])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-a", "train", "--budget", "17.759"], "17.76 SU, which is over the budget of 17.759"),
        (["--budget", "1000"], "cost of prepare on 'site' is unknown"),
    ],
)
def test_a_budget_refuses_a_plan_above_it_or_of_unknown_cost(priced, dry_run, arguments, message):
    sbatch = priced.wrap("sbatch", "exit 1")
    result = priced.run("submit", "--yes", *dry_run, *arguments, code=1)
    assert message in result.stderr
    assert (result.stdout, sbatch.count) == ("", 0)


def test_a_plan_exactly_at_the_budget_is_within_it(priced):
    assert plan_of(priced, "-a", "train", "--budget", "17.76")["jobs"]


def test_a_variable_that_enlarges_jobs_makes_their_cost_unknown(priced):
    overridden = plan_of(priced, "-a", "train", env={"SBATCH_GPUS": "8"})
    assert overridden["maximum_cost"] == 17.76
    obeyed = plan_of(priced, "-a", "train", env={"SBATCH_EXCLUSIVE": ""})
    assert obeyed["maximum_cost"] is None
    assert "SBATCH_EXCLUSIVE" in obeyed["warnings"][0]


def test_check_gives_up_and_keeps_the_answers_that_it_has(priced):
    priced.workflow("".join(f"[[action]]\n{action_text(name=name)}" for name in "abc"))
    sbatch = priced.wrap(
        "sbatch",
        """
        ((CALL == 1)) || exec sleep 600
        echo "sbatch: Job 7 to start at 2000000000 a using 1 processors on nodes n1" >&2
        """,
    )
    checks = plan_of(priced, "--check")["checks"]
    assert [(check["answered"], check["start"]) for check in checks] == [
        (True, 2000000000),
        (False, None),
        (False, None),
    ]
    assert sbatch.count == 2


def test_an_objection_does_not_repeat_a_variables_value(priced):
    priced.wrap("sbatch", 'echo "No allocation named $SBATCH_ACCOUNT."; exit 1')
    result = priced.run("submit", "--dry-run", "--check", env={"SBATCH_ACCOUNT": "private"})
    assert "Slurm objects: No allocation named $SBATCH_ACCOUNT." in result.stderr


def test_a_refusal_does_not_repeat_a_variables_value(priced):
    priced.wrap("sbatch", 'echo "sbatch: error: no allocation $SBATCH_ACCOUNT" >&2; exit 1')
    variables = {"SBATCH_ACCOUNT": "private", "SBATCH_PARTITION": "batch"}
    result = priced.run("submit", "--yes", env=variables, code=1)
    assert "sbatch: error: no allocation $SBATCH_ACCOUNT" in result.stderr
    assert "private" not in result.stderr
