"""The built-in clusters."""

import itertools
import re
from pathlib import Path

import pytest
from msgspec import structs

from rowpy.config import sites
from rowpy.support import files
from rowpy.support.errors import PlanError
from tests.unit.planning.planner import Planned, built_in, site

CPU, GPU = "maximum_gpus_per_job = 0", "minimum_gpus_per_job = 1"
MANUAL = "prevent_auto_select = true"
DELTA_GPU = f'{GPU}; account_suffix = "-gpu"; memory_per_gpu_mb ='

# The five sites that row knows, in row's keys alone.
AS_IN_ROW = {
    "andes": site(batch=f"{CPU}; warn_cpus_not_multiple_of = 32; cpus_per_node = 32"),
    "anvil": site(
        shared=f"{CPU}; maximum_cpus_per_job = 127; memory_per_cpu_mb = 1800",
        wholenode=f"{CPU}; require_cpus_multiple_of = 128",
        gpu=f"{GPU}; gpus_per_node = 4",
        wide=f"{MANUAL}; {CPU}; require_cpus_multiple_of = 128",
        highmem=f"{MANUAL}; {CPU}; memory_per_cpu_mb = 7900",
        debug=f"{MANUAL}; {CPU}",
        **{"gpu-debug": f"{MANUAL}; {GPU}"},
    ),
    "delta": site(
        """submit_options = ['--constraint="scratch"']""",
        cpu=f'{CPU}; cpus_per_node = 128; memory_per_cpu_mb = 1970; account_suffix = "-cpu"',
        gpuA100x4=f"{DELTA_GPU} 62200; gpus_per_node = 4",
        gpuA100x8=f"{MANUAL}; {DELTA_GPU} 256000; gpus_per_node = 8",
        gpuA40x4=f"{MANUAL}; {DELTA_GPU} 62200; gpus_per_node = 4",
        gpuMI100x8=f"{MANUAL}; {DELTA_GPU} 256000; gpus_per_node = 8",
    ),
    "frontier": site(
        """submit_options = ['--constraint="nvme"']""",
        batch="warn_gpus_not_multiple_of = 8; gpus_per_node = 8",
    ),
    "greatlakes": site(
        standard=f"{CPU}; memory_per_cpu_mb = 5120",
        **{"gpu_mig40,gpu": f"{GPU}; maximum_gpus_per_job = 1; memory_per_gpu_mb = 61440"},
        gpu=f"{GPU}; memory_per_gpu_mb = 61440",
        gpu_mig40=f"{MANUAL}; {GPU}; memory_per_gpu_mb = 128000",
        spgpu=f"{MANUAL}; {GPU}; memory_per_gpu_mb = 47000",
        largemem=f"{MANUAL}; {CPU}",
        **{"standard-oc": f"{MANUAL}; {CPU}; memory_per_cpu_mb = 5120"},
        debug=f"{MANUAL}; {CPU}; memory_per_cpu_mb = 5120",
    ),
}
SITE_FILES = sorted(Path(files.shipped("clusters.d")).glob("*.toml"))


def outcome(cluster, keys, **job):
    try:
        planned = Planned(cluster, f'submit_options.{cluster.name}.account = "me"; {keys}', **job)
    except PlanError:
        return "nothing fits"
    return planned.lines, planned.warnings


@pytest.mark.parametrize("name", AS_IN_ROW)
def test_rows_sites_give_the_options_and_warnings_that_row_gives(name):
    ours, rows = built_in(name), structs.replace(AS_IN_ROW[name], name=name)
    for processes, threads, gpus, memory in itertools.product(
        [1, 2, 5, 8, 32, 127, 128, 130, 1024], [0, 2, 8], [0, 1, 2], [0, 1000]
    ):
        job = {"processes": processes, "threads": threads, "gpus": gpus, "memory": memory}
        assert outcome(ours, "", **job) == outcome(rows, "", **job), job
    for partition, gpus in itertools.product(rows.partition, [0, 1]):
        named = f'submit_options.{name}.partition = "{partition.name}"'
        job = {"gpus": gpus, "walltime": "10m"}
        assert outcome(ours, named, **job) == outcome(rows, named, **job), partition.name


@pytest.mark.parametrize(
    ("name", "keys", "job", "partition", "cost"),
    [
        ("andes", "", {"processes": 33}, "batch", 2),
        ("anvil", "", {"processes": 4, "threads": 96}, "wholenode", 512),
        ("anvil", "", {"gpus": 2}, "gpu", 2),
        ("bridges2", "", {"processes": 65}, "RM", None),
        ("delta", "", {"walltime": "10m"}, "cpu", 1),
        ("delta", "", {"gpus": 1, "threads": 32}, "gpuA100x4", 2),
        ("expanse", "", {"memory": 8192}, "shared", 4),
        ("expanse", "", {"processes": 130}, "compute", 256),
        ("frontera", "", {"processes": 112}, "small", 2),
        ("frontera", "", {"processes": 113}, "normal", 3),
        ("frontier", "", {"processes": 57}, "batch", 2),
        ("frontier", "", {"processes": 92 * 8, "gpus": 1, "walltime": "6h"}, "batch", 552),
        ("lumi", "", {"memory": 2049}, "small", 2),
        ("lumi", "", {"gpus": 1, "threads": 9}, "small-g", 1),
        ("lumi", "", {"processes": 33, "gpus": 1}, "standard-g", 20),
        ("perlmutter", "needs.minimum_gpu_memory_mb = 80000", {"gpus": 1}, "regular", None),
        ("stampede3", "", {"walltime": "1m"}, "skx", 0.25),
        ("stampede3", "", {"threads": 100}, "spr", 2),
        ("stampede3", 'needs.gpu_backends = ["intel"]', {"gpus": 1}, "pvc", 3),
    ],
)
def test_partitions_and_charges(name, keys, job, partition, cost):
    planned = Planned(built_in(name), keys, **job)
    assert (planned.partition, planned.cost) == (partition, cost)


@pytest.mark.parametrize("gpus", [0, 1])
def test_frontier_allows_a_small_job_only_two_hours(gpus):
    with pytest.raises(PlanError, match="extended: it fits, but is used only when"):
        Planned(built_in("frontier"), processes=100, gpus=gpus, walltime="3h")


@pytest.mark.parametrize("path", SITE_FILES, ids=lambda path: path.stem)
def test_each_site_cites_a_dated_source_and_is_in_the_manual(path):
    if built_in(path.stem).scheduler == "slurm":
        assert re.search(r"(?s)Sources?\b.*20\d\d-\d\d", path.read_text().partition("\n[[")[0])
    assert f"`{path.stem}`" in (Path(__file__).parents[3] / "docs/reference/sites.md").read_text()


@pytest.mark.parametrize(
    ("host", "variables", "name"),
    [
        ("login2.stampede3.tacc.utexas.edu", {}, "stampede3"),
        ("login01.expanse.sdsc.edu", {}, "expanse"),
        ("br012.ib.bridges2.psc.edu", {}, "bridges2"),
        ("lumi-uan03.csc.fi", {}, "lumi"),
        ("login1", {"TACC_SYSTEM": "frontera"}, "frontera"),
        ("login1", {"NERSC_HOST": "perlmutter"}, "perlmutter"),
        ("login1", {"LMOD_SYSTEM_NAME": "frontier"}, "frontier"),
        ("stampede3.example.org", {}, "none"),
    ],
)
def test_identification(project, monkeypatch, host, variables, name):
    def full_name():
        assert not variables, "a site that a variable names must not wait for DNS"
        return host

    monkeypatch.setattr("os.environ", project.env | variables)
    monkeypatch.setattr(sites, "this_host", lambda: host.partition(".")[0])
    monkeypatch.setattr(sites, "full_host_name", full_name)
    assert sites.choose_cluster(None).name == name
