"""Plans single jobs in this process, from the TOML that a user would write."""

from rowpy.config import toml_file
from rowpy.config.actions import Action
from rowpy.config.clusters import ClustersFile
from rowpy.config.launchers import Launcher
from rowpy.planning.directives import options_in
from rowpy.planning.jobs import Planner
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
        planner = Planner(cluster, _LAUNCHERS, False)
        self.kind = planner.kind(_read(action_text(keys, **resources), Action), size)
        self.partition = self.kind.request.partition
        self.options = options_in(self.kind.options)
        self.cost = self.kind.maximum_cost
        self.warnings = "\n".join(planner.warnings)
