"""The sbatch options that capabilities, needs and site rules give."""

import pytest

from rowpy.support.errors import PlanError
from tests.unit.planning.planner import Planned, site

NODES = "cpus_per_node = 8; memory_per_node_mb = 16000"


@pytest.mark.parametrize(
    ("partition", "wish", "nodes", "flag"),
    [
        (NODES, "pack", "2", None),
        (NODES, "Spread", "2-12", "spread-job"),
        (f"{NODES}; maximum_nodes = 3", "spread", "2-3", "spread-job"),
        (f"{NODES}; maximum_nodes = 2", "spread", "2", "spread-job"),
        (f"{NODES}; nodes_option = false", "pack", "2", None),
        ("maximum_nodes = 1", "spread", "1", None),
        ("maximum_nodes = 1", "pack", "1", None),
        ("", "spread", "1-12", "spread-job"),
        ("", "pack", None, "use-min-nodes"),
    ],
)
def test_pack_and_spread(partition, wish, nodes, flag):
    job = Planned(site(p=partition), f'needs.placement = "{wish}"', processes=12)
    assert job.options.get("nodes") == nodes
    assert job.options.keys() & {"spread-job", "use-min-nodes"} == {flag} - {None}
    assert ("no cpus_per_node" in job.warnings) == (nodes is None)
    assert ("cannot spread" in job.warnings) == ((wish, nodes) == ("spread", "1"))


def test_a_node_range_never_passes_the_limit_of_a_listed_partition():
    listed = 'submit_options.site.partition = ["big", "small"]'
    small = "cpus_per_node = 8"
    job = Planned(site(big="cpus_per_node = 16", small=small), listed, processes=16)
    assert job.options["nodes"] == "1-2"
    job = Planned(
        site(big="cpus_per_node = 16; maximum_nodes = 1", small=small), listed, processes=16
    )
    assert job.partition == "big,small"
    assert "nodes" not in job.options


def test_site_rules():
    plain = Planned(site(p=""), gpus=2, threads=4, memory=1000).options
    assert plain.keys() - {"ntasks", "cpus-per-task", "time"} == {
        "partition",
        "gpus-per-task",
        "mem-per-gpu",
    }
    rules = "gpu_option = false; memory_option = false; partition_option = false"
    strict = Planned(site(f"{rules}; always_nodes = true", p=""), gpus=2, threads=4, memory=1000)
    assert strict.options == {"ntasks": "1", "cpus-per-task": "4", "nodes": "1", "time": "60"}


def test_without_a_gpu_option_memory_is_asked_for_by_cpu():
    job = Planned(site("gpu_option = false", p=""), gpus=2, threads=4, memory=1000)
    assert job.options["mem-per-cpu"] == "500M"


def test_a_large_memory_figure_on_whole_nodes_takes_all_of_their_memory():
    cluster = site(p=f"{NODES}; whole_nodes = true")
    assert Planned(cluster, memory=2000).options["mem-per-cpu"] == "2000M"
    options = Planned(cluster, processes=8, memory=4000).options
    assert (options["nodes"], options["mem"], options.get("mem-per-cpu")) == ("2", "0", None)
    with pytest.raises(PlanError, match="packed directories cannot share"):
        Planned(cluster, "group.parallel = true", size=2, memory=4000)


def test_constraints_and_hosts_from_every_source_are_kept():
    cluster = site('avoid = ["n1"]', p='constraint = "a|b"; avoid = ["n[2-3]"]; qos = "long"')
    job = Planned(
        cluster,
        'needs.prefer = ["fast"]; needs.avoid = ["n4", "n1"];'
        'submit_options.site.custom = ["-C [r1|r2]", "--exclude=n5"]',
    )
    assert job.options["constraint"] == "(a|b)&[r1|r2]"
    assert job.options["prefer"] == "(a|b)&[r1|r2]&fast"
    assert job.options["exclude"] == "n1,n[2-3],n4,n5"
    assert job.options["qos"] == "long"


def test_a_preference_that_the_partition_cannot_meet_is_left_out():
    cluster = site(
        cpu=f'{NODES}; features = ["ib"]',
        cpu_=f'{NODES}; features = ["ib", "Fast"]; constraint = "Fast"; maximum_nodes = 1',
        gpu='features = ["a100"]',
    )
    wishes = 'needs.prefer = ["A100", "FAST", "undeclared"]'
    job = Planned(cluster, wishes)
    assert job.options["prefer"] == "Fast&undeclared"
    assert "prefers 'A100'" in job.warnings
    assert "FAST" not in job.warnings
    assert Planned(cluster, wishes, processes=16).options["prefer"] == "undeclared"
