"""`discover` on generated clusters, and on replies that make no sense."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rowpy.schedulers.slurm.discovery.inventory import parse_inventory
from rowpy.support.errors import Error
from tests.unit.schedulers.slurm.scontrol import discovered, node, partition

pytestmark = pytest.mark.usefixtures("no_slurm_conf")
many = settings(max_examples=150, suppress_health_check=list(HealthCheck))

nodes = st.fixed_dictionaries(
    {
        "CPUTot": st.sampled_from([16, 64]),
        "RealMemory": st.sampled_from([64000, 64100, 512000]),
        "Arch": st.sampled_from(["x86_64", "aarch64"]),
        "features": st.sets(st.sampled_from(["ib", "nvme", "fast"])),
        "gpus": st.dictionaries(st.sampled_from(["a100", "mi100"]), st.sampled_from([1, 4])),
    }
)


def reply(name, made):
    gres = ",".join(f"gpu:{model}:{count}(S:0-1)" for model, count in made["gpus"].items())
    sizes = {key: made[key] for key in ("CPUTot", "RealMemory", "Arch")}
    return node(name, Gres=gres or "(null)", AvailableFeatures=",".join(made["features"]), **sizes)


def reach(entry, cluster_nodes):
    """The nodes that Slurm may give a job of this entry, each with the GPUs that it may get."""
    avoided = set()
    for hosts in entry.avoid:
        first, *last = map(int, re.findall("[0-9]+", hosts))
        avoided.update(range(first, max(first, *last, 0) + 1))
    constraint = set((entry.constraint or "").split("&")) - {""}
    asked = re.findall("=(.+):", entry.slurm_gpus_per_task or "")
    for number, made in enumerate(cluster_nodes):
        gpus = {model: n for model, n in made["gpus"].items() if model in asked or not asked}
        is_allowed = number not in avoided and constraint <= made["features"]
        if is_allowed and (gpus or not entry.gpus_per_node):
            yield made, gpus if entry.gpus_per_node else {}


@many
@given(st.lists(nodes, min_size=1, max_size=6), st.sampled_from(["NO", "EXCLUSIVE"]))
def test_every_entry_holds_on_every_node_that_it_can_reach(cluster_nodes, sharing):
    replies = [reply(f"n{number}", made) for number, made in enumerate(cluster_nodes)]
    unreached = list(cluster_nodes)
    for entry in discovered([partition(OverSubscribe=sharing)], replies).partition:
        reached = list(reach(entry, cluster_nodes))
        assert entry.maximum_nodes == len(reached)
        for made, gpus in reached:
            assert entry.cpus_per_node <= made["CPUTot"]
            assert entry.cpus_per_node == made["CPUTot"] or sharing == "NO"
            assert entry.memory_per_node_mb <= made["RealMemory"]
            assert entry.architecture in (None, made["Arch"])
            assert made["features"].issuperset(entry.features)
            assert (entry.gpus_per_node or 0) <= sum(gpus.values())
            assert all(entry.gpu_model in (None, model) for model in gpus)
            if (entry.cpus_per_node, set(entry.features)) == (made["CPUTot"], made["features"]):
                unreached = [other for other in unreached if other is not made]
    assert not unreached


NODE_KEYS = "Arch CPUTot CPUEfctv RealMemory MemSpecLimit Gres AvailableFeatures ThreadsPerCore"
PARTITION_KEYS = (
    "MaxTime MaxNodes MinNodes MaxCPUsPerNode MaxMemPerCPU DefMemPerNode JobDefaults AllowQos "
    "TRESBillingWeights PreemptMode PriorityTier OverSubscribe"
)
WORDS = "gpu gpu:0 : , = ( ) - . 0 7 99999999999 1e99 a100 0gb 3g.9999gb Mem CPU G 99999-00:00:00"
pieces = st.sampled_from([*WORDS.split(), "EXCLUSIVE", *'"\\#\n \x1b\0\udcff²'])
values = st.lists(pieces, max_size=6).map("".join)


def fields(keys):
    return st.dictionaries(st.sampled_from(keys.split()), values, max_size=4)


@many
@given(fields(PARTITION_KEYS), st.lists(fields(NODE_KEYS), min_size=1, max_size=3))
def test_odd_fields_give_a_file_that_loads_or_a_plain_error(own, each_node):
    replies = [node(f"n{number}", **made) for number, made in enumerate(each_node)]
    try:
        cluster = discovered([partition(**own)], replies)
    except Error as error:
        assert re.match("Slurm gave no|The discovered cluster", str(error))
    else:
        assert {entry.name for entry in cluster.partition} <= {"main"}


@many
@given(st.text(), st.text())
def test_banners_and_noise_between_records_are_ignored(before, after):
    plain = parse_inventory(partition(), node("n"))
    noisy = (f"{before}\n{record}\n{after}" for record in (partition(), node("n")))
    assert parse_inventory(*noisy) == plain
