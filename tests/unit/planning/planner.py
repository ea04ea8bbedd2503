"""Plans single jobs in this process, from the TOML that a user would write."""

from functools import partial

from rowpy.config import toml_file
from rowpy.config.actions import Action
from rowpy.config.clusters import ClustersFile
from rowpy.config.launchers import Launcher
from rowpy.planning.jobs import Job, Planner
from rowpy.planning.plan import Plan, PlanOptions
from rowpy.schedulers.slurm.directives import options_in
from rowpy.schedulers.slurm.options import resource_directives
from rowpy.schedulers.slurm.own_options import overrides_of
from rowpy.schedulers.slurm.review import review
from rowpy.support import files

_LAUNCHERS = {"mpi": Launcher("srun", processes="--ntasks=")}


def lines(text):
    """A test writes several keys on one line, with semicolons between."""
    return "".join(f"{line.strip()}\n" for line in text.split(";"))


def cluster_text(head="", name="site", **partitions):
    """A trailing _ in a partition's name is dropped, so that two entries can share one."""
    text = f'[[cluster]]\nname = "{name}"\nidentify.always = true\nscheduler = "slurm"\n'
    return (text + lines(head)) + "".join(
        f'[[cluster.partition]]\nname = "{partition.rstrip("_")}"\n{lines(keys)}'
        for partition, keys in partitions.items()
    )


def _read(text, kind):
    return toml_file.convert(toml_file.parse(text, "test"), kind, "test")


def site(head="", **partitions):
    return _read(cluster_text(head, **partitions), ClustersFile).cluster[0]


def built_in(name):
    return toml_file.load(f"{files.shipped('clusters.d')}/{name}.toml", ClustersFile).cluster[0]


def action_text(keys="", *, processes=1, threads=0, gpus=0, memory=0, walltime="1h", name="work"):
    text = f'name = "{name}"\ncommand = "true {{directory}}"\nlaunchers = ["mpi"]\n'
    text += f'resources.walltime.per_submission = "{walltime}"\n'
    for key, figure in [
        ("processes.per_submission", processes),
        ("threads_per_process", threads),
        ("gpus_per_process", gpus),
        ("memory_per_gpu_mb" if gpus else "memory_per_cpu_mb", memory),
    ]:
        text += f"resources.{key} = {figure}\n" if figure else ""
    return text + lines(keys)


class Planned:
    """One job on a cluster. Making it raises PlanError where no partition fits."""

    def __init__(self, cluster, keys="", size=1, **resources):
        planner = Planner(cluster, _LAUNCHERS, partial(overrides_of, cluster))
        self.kind = planner.kind(_read(action_text(keys, **resources), Action), size)
        jobs, warnings = [Job(self.kind, [], [], {})], list(planner.warnings)
        plan = review(Plan(None, cluster, {}, [], PlanOptions(), jobs, warnings, []))
        directives = resource_directives(cluster, self.kind)
        self.partition = self.kind.request.partition
        self.lines, self.options = directives.lines, options_in(directives.lines)
        assert self.options == directives.options
        self.cost = plan.maximum_cost
        self.warnings = "\n".join(plan.warnings)
