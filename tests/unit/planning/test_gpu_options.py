"""A site's GPU option may count for a node or for the job, and each process still gets its own."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowpy import PlanError
from tests.unit.planning.planner import Planned, site

GRES = 'slurm_gpus_per_task = "--gres=gpu:"'
FOUR = "gpus_per_node = 4; price_per_gpu_hour = 1"


def asked(job):
    return [line for line in job.lines if re.match("--(g|nodes|ntasks-)|-G", line)]


@pytest.mark.parametrize(
    ("option", "processes", "gpus", "expected", "cost"),
    [
        ("--gres=gpu:", 1, 2, "--gres=gpu:2 --nodes=1", 2),
        ("--gres=gpu:", 2, 1, "--gres=gpu:2 --ntasks-per-node=2 --nodes=1", 2),
        ("--gres gpu:a100:", 8, 1, "--gres gpu:a100:4 --ntasks-per-node=4 --nodes=2", 8),
        ("--gres=gpu:", 4, 3, "--gres=gpu:3 --ntasks-per-node=1 --nodes=4", 12),
        ("--gpus-per-n=", 5, 1, "--gpus-per-n=3 --ntasks-per-node=3 --nodes=2", 6),
        ("-G", 3, 1, "-G3 --ntasks-per-node=3 --nodes=1", 3),
        ("--gpus=t4:", 3, 2, "--gpus=t4:8 --gpus-per-node=t4:4 --ntasks-per-node=2 --nodes=2", 8),
        ("--gpus-per-task=t4:", 5, 1, "--gpus-per-task=t4:1 --nodes=2", 5),
    ],
)
def test_the_options_and_their_cost(option, processes, gpus, expected, cost):
    cluster = site(p=f'{FOUR}; slurm_gpus_per_task = "{option}"')
    job = Planned(cluster, processes=processes, gpus=gpus)
    assert (" ".join(asked(job)), job.cost) == (expected, cost)
    assert (f"holds {cost} GPUs" in job.warnings) == (cost > processes * gpus)


@settings(max_examples=200)
@given(st.integers(2, 40), st.integers(1, 4), st.integers(4, 9), st.integers(1, 16), st.booleans())
def test_every_node_has_room_and_gpus_for_its_processes(processes, gpus, size, threads, nodes):
    keys = f"gpus_per_node = {size}; cpus_per_node = 16; nodes_option = {str(nodes).lower()}"
    cluster = site(GRES, p=f"{keys}; price_per_gpu_hour = 1")
    job = Planned(cluster, processes=processes, gpus=gpus, threads=threads)
    count, each = int(job.options["nodes"]), int(job.options["ntasks-per-node"])
    per_node = int(job.options["gres"].removeprefix("gpu:"))
    assert (count - 1) * each < processes <= count * each
    assert each * gpus == per_node <= size and each * threads <= 16
    assert job.cost == count * per_node


def test_spare_gpus_count_towards_a_partitions_limit():
    with pytest.raises(PlanError, match="at most 5 GPUs, and the job has 6, as --gres gives"):
        Planned(site(GRES, p=f"{FOUR}; maximum_gpus_per_job = 5"), processes=5, gpus=1)


def test_nodes_of_unknown_size_are_asked_for_all_the_gpus():
    job = Planned(site(GRES, p=""), processes=6, gpus=1)
    assert asked(job) == ["--gres=gpu:6", "--ntasks-per-node=6", "--nodes=1"]
    assert "Give partition 'p' its gpus_per_node" in job.warnings


@pytest.mark.parametrize("custom", ["-N3", "--ntasks-per-node=2"])
def test_the_count_follows_a_layout_that_is_written_by_hand(custom):
    keys = f'submit_options.site.custom = ["{custom}"]'
    options = Planned(site(GRES, p=FOUR), keys, processes=6, gpus=1).options
    assert [options[key] for key in ("gres", "nodes", "ntasks-per-node")] == ["gpu:2", "3", "2"]


@pytest.mark.parametrize(("own", "sent"), [("tmp:10G", "gpu:2,tmp:10G"), ("gpu:t4:3", "gpu:t4:3")])
def test_another_resource_in_gres_does_not_displace_the_gpus(own, sent):
    keys = f'submit_options.site.custom = ["--gres={own}"]'
    assert Planned(site(GRES, p=FOUR), keys, processes=2, gpus=1).options["gres"] == sent


def test_a_list_keeps_the_partitions_that_take_the_same_layout():
    cluster = site(GRES, four=FOUR, eight="gpus_per_node = 8")
    listed = 'submit_options.site.partition = ["four", "eight"]'
    assert Planned(cluster, listed, processes=4, gpus=1).partition == "four,eight"
    large = Planned(cluster, listed, processes=8, gpus=1)
    assert large.partition == "four" and "offered only to four" in large.warnings


def test_a_job_cannot_spread():
    job = Planned(site(GRES, p=FOUR), 'needs.placement = "spread"', processes=4, gpus=1)
    assert (job.options["nodes"], job.cost) == ("1", 4)
    assert "cannot spread beyond 1 node" in job.warnings
