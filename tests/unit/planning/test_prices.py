"""The most that one job can cost."""

import pytest

from rowpy.planning.plan import priced_at_most
from rowpy.support.errors import ConfigError
from tests.unit.planning.planner import Planned, site

CPU, GPU = "price_per_cpu_hour = 1", "price_per_gpu_hour = 10"
GB, NODE = "price_per_gb_hour = 0.5", "price_per_node_hour = 7"
SIZE = "cpus_per_node = 8; memory_per_node_mb = 32768"


@pytest.mark.parametrize(
    ("partition", "job", "cost"),
    [
        ("price_per_gpu_hour = 1.48", {"gpus": 2, "walltime": "3h"}, 8.88),
        (CPU, {"processes": 3, "threads": 2, "walltime": "90m"}, 9),
        (CPU, {"processes": 60, "walltime": "61s"}, 2),
        (f"{CPU}; {GB}", {"processes": 4, "memory": 1024}, 4),
        (f"{CPU}; {GB}", {"processes": 4, "memory": 8192}, 16),
        (f"{CPU}; {GB}; memory_per_cpu_mb = 4096", {}, 2),
        (f"{CPU}; {GPU}", {"gpus": 1, "threads": 12}, 12),
        (f"{GPU}; {GB}", {"gpus": 2, "memory": 40960}, 40),
        (f"{NODE}; {SIZE}", {"processes": 9}, 14),
        (NODE, {}, 7),
        ("price_per_cpu_hour = 1e-12", {}, 1e-12),
        # Whole nodes.
        (f"{CPU}; {SIZE}; whole_nodes = true", {"processes": 9}, 16),
        (f"{CPU}; {SIZE}; warn_cpus_not_multiple_of = 8", {}, 8),
        (f"{GB}; {SIZE}; whole_nodes = true", {}, 16),
        (f"{GB}; {SIZE}; whole_nodes = true", {"memory": 30000}, 16),
        (f"{GPU}; gpus_per_node = 4; whole_nodes = true", {"gpus": 1}, 40),
        (
            f"{CPU}; {SIZE}; whole_nodes = true; nodes_option = false",
            {"processes": 3, "threads": 5},
            24,
        ),
        # What Slurm adds to a request.
        (f"{GB}; default_memory_per_cpu_mb = 4096", {"threads": 3}, 6),
        (f"{GB}; {SIZE}; default_memory_per_node_mb = 2048", {"processes": 9}, 2),
        (f"{GB}; default_memory_per_gpu_mb = 4096", {"gpus": 2}, 4),
        (f"{CPU}; default_cpus_per_gpu = 16", {"gpus": 2}, 32),
        (f"{CPU}; default_cpus_per_gpu = 16", {"gpus": 2, "threads": 3}, 3),
        (f"{CPU}; maximum_memory_per_cpu_mb = 1000", {"memory": 3500}, 4),
        (f"{CPU}; charged_cpus_multiple_of = 2", {"threads": 3}, 4),
        (f"{GB}; price_step = 1", {"memory": 2049}, 2),
        # Unknown.
        ("", {}, None),
        (GPU, {}, None),
        (GB, {}, None),
        (f"{CPU}; {NODE}", {"processes": 2}, None),
        (f"{CPU}; whole_nodes = true", {}, None),
    ],
)
def test_cost(partition, job, cost):
    assert Planned(site(p=partition), **job).cost == cost


@pytest.mark.parametrize("price", ["0", "0.0", "-1", "nan", "inf", "-inf"])
def test_a_price_that_is_not_positive_and_finite_is_missing(price):
    cluster = site(p=f"price_per_cpu_hour = {price}; {GPU}")
    assert Planned(cluster).cost is None
    assert Planned(cluster, gpus=1).cost == 10
    assert cluster == site(p=GPU)


def test_an_absurd_price_is_an_error():
    with pytest.raises(ConfigError, match="price_per_cpu_hour"):
        site(p="price_per_cpu_hour = 1e308")


@pytest.mark.parametrize(
    ("head", "walltime", "cost"),
    [
        ("sum_prices = true", "1h", 11),
        ('minimum_charged_walltime = "15m"', "6m", 2.5),
        ("minimum_charge = 3", "6m", 3),
        ("minimum_charge = 3", "1h", 10),
    ],
)
def test_rules_of_the_cluster(head, walltime, cost):
    assert Planned(site(head, p=f"{CPU}; {GPU}"), gpus=1, walltime=walltime).cost == cost


def test_the_dearest_listed_partition_counts_with_its_own_nodes():
    cluster = site(
        big="cpus_per_node = 16; whole_nodes = true; price_per_node_hour = 20",
        small=f"{SIZE}; whole_nodes = true; {NODE}",
        unpriced="",
    )
    listed = "submit_options.site.partition = "
    assert Planned(cluster, listed + '["small", "big"]', processes=16).cost == 20
    assert Planned(cluster, listed + '["small", "unpriced"]', processes=16).cost is None


def test_a_spread_job_is_priced_for_the_most_nodes_that_it_can_get():
    cluster = site(p=f"{NODE}; {SIZE}; maximum_nodes = 3")
    assert Planned(cluster, 'needs.placement = "spread"', processes=4).cost == 21


@pytest.mark.parametrize(
    ("custom", "cost"),
    [
        ("--mail-type=END", 2),
        ("--exclusive", 8),
        ("--hint=nomultithread", 4),
        ("-t 600", None),
        ("--mem=10G", None),
        ("--part=other", None),
        ("--gres=gpu:1", None),
    ],
)
def test_custom_options(custom, cost):
    cluster = site(p=f"{CPU}; {SIZE}; charged_cpus_multiple_of = 2")
    assert Planned(cluster, f'submit_options.site.custom = ["{custom}"]', threads=2).cost == cost


@pytest.mark.parametrize(
    ("amount", "shown"),
    [(8.88, "8.88"), (8.881, "8.89"), (1e-9, "0.0001"), (10_000.2, "10,001"), (3, "3")],
)
def test_a_ceiling_is_shown_rounded_up(amount, shown):
    assert priced_at_most(amount, site('price_unit = "SU"')) == f"{shown} SU"
