"""Launchers: prefixes that start a command with a job's processes, threads and GPUs."""

import os
import re

from rowpy.config import toml_file
from rowpy.config.fields import Table, require_no_nul
from rowpy.config.sites import config_folder
from rowpy.support.errors import ConfigError


class Launcher(Table, frozen=True):
    """A prefix for commands. Each text has the job's figure appended."""

    executable: str | None = None
    processes: str | None = None
    threads_per_process: str | None = None
    gpus_per_process: str | None = None

    def __post_init__(self) -> None:
        require_no_nul(self, *self.__struct_fields__)
        if re.search(r"(?<!\\)\n[ \t]*\Z", self.executable or ""):
            raise ValueError("executable ends in a line break, so it would not run the command")


LaunchersFile = dict[str, dict[str, Launcher]]

# srun takes its GPUs from the job: no one option for them works on every Slurm since 22.05.
_SRUN = {"processes": "--ntasks=", "threads_per_process": "--cpus-per-task="}
_BUILT_IN: LaunchersFile = {
    "mpi": {
        "default": Launcher("srun", **_SRUN),
        "anvil": Launcher("srun --mpi=pmi2", **_SRUN),
        "none": Launcher("mpirun", processes="-n "),
    },
    "openmp": {"default": Launcher(threads_per_process="OMP_NUM_THREADS=")},
    "rayon": {"default": Launcher(threads_per_process="RAYON_NUM_THREADS=")},
}


def all_launchers() -> LaunchersFile:
    path = f"{config_folder('row')}/launchers.toml"
    own = toml_file.load(path, LaunchersFile) if os.path.lexists(path) else {}
    merged = {name: _BUILT_IN.get(name, {}) | own.get(name, {}) for name in sorted(_BUILT_IN | own)}
    for name, by_cluster in merged.items():
        if "default" not in by_cluster:
            raise ConfigError(
                f"{path}: the launcher '{name}' has no default. Add [{name}.default]."
            )
    return merged


def launchers_on(cluster: str) -> dict[str, Launcher]:
    return {name: by.get(cluster, by["default"]) for name, by in all_launchers().items()}
