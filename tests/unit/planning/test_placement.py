"""Which partition a job gets."""

import pytest

from rowpy.support.errors import PlanError
from tests.unit.planning.planner import Planned, site


@pytest.mark.parametrize(
    ("limit", "at_limit", "past_limit", "reason"),
    [
        ('maximum_walltime = "2h"', {"walltime": "2h"}, {"walltime": "2h 1s"}, "limit is 2h"),
        ("cpus_per_node = 8", {"threads": 8}, {"threads": 9}, "a node has 8 CPUs"),
        ("gpus_per_node = 4", {"gpus": 4}, {"gpus": 5}, "a node has 4 GPUs"),
        ("memory_per_cpu_mb = 900", {"memory": 900}, {"memory": 901}, "gives 900 MB"),
        (
            "memory_per_node_mb = 8000",
            {"threads": 2, "memory": 4000},
            {"threads": 2, "memory": 4001},
            "one process needs 8,002",
        ),
        (
            "cpus_per_node = 8; maximum_nodes = 2",
            {"processes": 4, "threads": 3},
            {"processes": 5, "threads": 3},
            "at most 2 nodes, and the job needs 3",
        ),
        (
            "memory_per_node_mb = 8000; maximum_nodes = 1",
            {"processes": 2, "memory": 4000},
            {"processes": 3, "memory": 4000},
            "at most 1 node",
        ),
        (
            "cpus_per_node = 8; minimum_nodes = 3",
            {"processes": 17},
            {"processes": 16},
            "at least 3 nodes, and the job fills 2",
        ),
        (
            "cpus_per_node = 4; maximum_memory_per_cpu_mb = 1000",
            {"memory": 4000},
            {"memory": 4001},
            "one process needs 5",
        ),
    ],
)
def test_a_job_past_a_limit_goes_to_the_next_partition(limit, at_limit, past_limit, reason):
    cluster = site(first=limit, second="")
    assert Planned(cluster, **at_limit).partition == "first"
    assert Planned(cluster, **past_limit).partition == "second"
    with pytest.raises(PlanError, match=f"first: .*{reason}"):
        Planned(site(first=limit), **past_limit)


@pytest.mark.parametrize(
    ("need", "wrong", "right"),
    [
        ('gpu_backends = ["intel", "AMD"]', 'gpu_backend = "nvidia"', 'gpu_backend = "Amd"'),
        ('gpu_models = ["A100"]', 'gpu_model = "a10"', 'gpu_model = "a100"'),
        ("minimum_gpu_memory_mb = 100", "gpu_memory_mb = 99", "gpu_memory_mb = 100"),
        ("minimum_node_memory_mb = 100", "memory_per_node_mb = 99", "memory_per_node_mb = 100"),
        ('architecture = "ARM64"', 'architecture = "x86_64"', 'architecture = "aarch64"'),
        ('features = ["IB", "nvme"]', 'features = ["ib"]', 'features = ["NVMe", "ib", "x"]'),
    ],
)
def test_a_need_is_met_only_where_it_is_declared(need, wrong, right):
    cluster = site(silent="", wrong=wrong, right=right)
    assert Planned(cluster, f"needs.{need}", gpus=1).partition == "right"
    with pytest.raises(PlanError, match=r"silent: it (declares no|does not declare)"):
        Planned(site(silent=""), f"needs.{need}", gpus=1)


def test_gpu_models_are_tried_in_the_order_given():
    cluster = site(old='gpu_model = "v100"', new='gpu_model = "a100"; maximum_walltime = "2h"')
    needs = 'needs.gpu_models = ["h100", "a100", "v100"]'
    assert Planned(cluster, needs, gpus=1).partition == "new"
    assert Planned(cluster, needs, gpus=1, walltime="3h").partition == "old"


def test_gpu_needs_hold_even_if_the_action_asks_for_no_gpu():
    with pytest.raises(PlanError, match="it declares no GPU model"):
        Planned(site(cpu=""), 'needs.gpu_models = ["a100"]')


def test_a_list_offers_all_that_fit():
    cluster = site(
        a="prevent_auto_select = true", short='maximum_walltime = "5m"', b="", unlisted=""
    )
    job = Planned(cluster, 'submit_options.site.partition = ["b", "short", "a"]')
    assert job.options["partition"] == job.partition == "b,a"


def test_a_list_names_no_partition_twice():
    cluster = site(**{"mig,gpu": "", "gpu": ""})
    job = Planned(cluster, 'submit_options.site.partition = ["mig,gpu", "gpu"]')
    assert job.partition == "mig,gpu"


def test_partitions_on_other_terms_are_left_out_of_a_list_with_a_warning():
    cluster = site(a='account_suffix = "-a"', b='account_suffix = "-b"')
    both = 'submit_options.site.partition = ["a", "b"]'
    assert Planned(cluster, both).partition == "a,b"
    job = Planned(cluster, f'{both}; submit_options.site.account = "me"')
    assert (job.partition, job.options["account"]) == ("a", "me-a")
    assert "offered only to a" in job.warnings


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ('["a", "cpus"]', "no partition 'cpus'. Did you mean 'cpu'"),
        ('"a,cpu"', "Write several as a list"),
        ('["a"]', "a: it takes at least 1 GPU"),
    ],
)
def test_named_partitions_must_exist_and_fit(written, message):
    cluster = site(a="minimum_gpus_per_job = 1", cpu="")
    with pytest.raises(PlanError, match=message):
        Planned(cluster, f"submit_options.site.partition = {written}")


def test_the_plan_names_a_partition_that_custom_sets():
    job = Planned(site(a=""), 'submit_options.site.custom = ["-p other"]')
    assert job.partition == job.options["partition"] == "other"
