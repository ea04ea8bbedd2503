"""What holds for any job on any partitions."""

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rowpy.support.errors import PlanError
from tests.unit.planning.planner import Planned, site

partitions = st.fixed_dictionaries(
    {
        "cpus_per_node": st.sampled_from([4, 8, 20]),
        "gpus_per_node": st.sampled_from([1, 4]),
        "memory_per_node_mb": st.sampled_from([4096, 65536]),
        "price_per_cpu_hour": st.sampled_from([0.1, 1.48]),
    },
    optional={
        "maximum_nodes": st.integers(1, 6),
        "whole_nodes": st.just("true"),
        "price_per_gpu_hour": st.sampled_from([0, 3]),
        "price_per_gb_hour": st.just(0.5),
        "price_per_node_hour": st.just(9),
    },
)
jobs = st.fixed_dictionaries(
    {"processes": st.integers(1, 12)},
    optional={
        "threads": st.integers(1, 9),
        "gpus": st.integers(1, 3),
        "memory": st.sampled_from([100, 1500, 5000]),
    },
)


def planned(entries, job, keys="", head=""):
    """None if nothing fits."""
    texts = (";".join(f"{key} = {value}" for key, value in entry.items()) for entry in entries)
    cluster = site(head, **{f"p{number}": text for number, text in enumerate(texts)})
    try:
        return Planned(cluster, keys, **job)
    except PlanError:
        return None


def process_of(job):
    threads, gpus = job.get("threads", 1), job.get("gpus", 0)
    return threads, gpus, job.get("memory", 0) * (gpus or threads)


def node_of(partition):
    return [partition[key] for key in ("cpus_per_node", "gpus_per_node", "memory_per_node_mb")]


def nodes_filled(partition, job):
    """Put the processes on nodes one at a time. None if the partition cannot take them."""
    nodes, free, process = 0, [-1], process_of(job)
    for _ in range(job["processes"]):
        if any(need > room for need, room in zip(process, free)):
            nodes, free = nodes + 1, node_of(partition)
        free = [room - need for need, room in zip(process, free)]
        if min(free) < 0:
            return None
    return nodes if nodes <= partition.get("maximum_nodes", nodes) else None


@settings(max_examples=200)
@given(st.lists(partitions, min_size=1, max_size=4), jobs)
def test_a_job_gets_the_first_partition_with_room_and_just_enough_nodes(entries, job):
    filled = [(f"p{number}", nodes_filled(entry, job)) for number, entry in enumerate(entries)]
    expected = next(((name, str(nodes)) for name, nodes in filled if nodes), None)
    result = planned(entries, job)
    assert (result and (result.partition, result.options["nodes"])) == expected


@settings(max_examples=200)
@given(partitions, jobs, st.booleans(), st.sampled_from(["pack", "spread"]))
def test_the_ceiling_covers_the_largest_allocation_that_the_script_allows(entry, job, adds, wish):
    result = planned([entry], job, f'needs.placement = "{wish}"', "sum_prices = true" * adds)
    assume(result)
    nodes = int(result.options["nodes"].split("-")[-1])
    if "whole_nodes" in entry:
        cpus, gpus, megabytes = (nodes * amount for amount in node_of(entry))
    else:
        cpus, gpus, megabytes = (job["processes"] * amount for amount in process_of(job))
    amounts = {"cpu": cpus, "gpu": gpus, "gb": megabytes / 1024, "node": nodes}
    shares = [n * entry.get(f"price_per_{name}_hour", 0) for name, n in amounts.items()]
    assert result.cost >= (sum if adds else max)(shares) * (1 - 1e-9) > 0


@given(st.lists(partitions, min_size=2, max_size=2), jobs)
def test_a_list_costs_at_least_as_much_as_each_member(entries, job):
    alone = [result.cost for entry in entries if (result := planned([entry], job))]
    assume(alone)
    assert planned(entries, job, 'submit_options.site.partition = ["p0", "p1"]').cost >= max(alone)


@given(partitions, jobs)
def test_more_time_or_processes_never_cost_less(entry, job):
    larger = planned([entry], job | {"processes": job["processes"] + 1, "walltime": "61m"})
    assume(larger)
    assert planned([entry], job).cost < larger.cost
