"""Keeps the user's variables from changing what Slurm's commands do."""

import os
from collections.abc import Collection

_CLIENT_PREFIXES = ("SQUEUE_", "SACCT_", "SCANCEL_", "SINFO_", "SCONTROL_")
_NOT_FROM_A_JOB = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
_JOB_PREFIXES = ("SLURM_", "SLURMD_", "SRUN_", "PMI_", "PMIX_")
_JOB_GPUS = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")

# An option, and the SBATCH_ variables that would override or contradict it.
_MEMORY = "MEM_PER_NODE MEM_PER_CPU MEM_PER_GPU"
_GPUS = "GRES GPUS GPUS_PER_TASK GPUS_PER_NODE GPUS_PER_SOCKET TRES_PER_TASK"
_CLASHES = {
    "time": "TIMELIMIT",
    "output": "OUTPUT ERROR",
    "requeue": "REQUEUE NO_REQUEUE",
    "no-requeue": "REQUEUE NO_REQUEUE",
    "cpus-per-task": "CPUS_PER_TASK CPUS_PER_GPU",
    **dict.fromkeys(["mem", "mem-per-cpu", "mem-per-gpu"], _MEMORY),
    **dict.fromkeys(["gres", "gpus", "gpus-per-task", "gpus-per-node", "tres-per-task"], _GPUS),
}
_ALWAYS_CLASH = "ARRAY_INX WAIT"

# sbatch obeys these where the script is silent, and they can make a job dearer than planned.
ENLARGING = {
    f"SBATCH_{name}"
    for name in f"EXCLUSIVE SPREAD_JOB CORE_SPEC PARTITION CPUS_PER_GPU {_MEMORY} {_GPUS}".split()
}


def for_queries() -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_CLIENT_PREFIXES)}
    kept.pop("SLURM_CLUSTERS", None)
    return kept | {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"}


def for_sbatch(options: Collection[str]) -> dict[str, str]:
    """Only the variables that clash go: some sites rely on the others, such as SBATCH_ACCOUNT."""
    clashing = [_ALWAYS_CLASH, *(_CLASHES.get(o, o.upper().replace("-", "_")) for o in options)]
    dropped = {f"SBATCH_{name}" for names in clashing for name in names.split()}
    if inside_job():
        dropped |= {name for name in os.environ if name.startswith(_JOB_PREFIXES)}
        dropped = dropped.union(_JOB_GPUS).difference(_NOT_FROM_A_JOB)
    return {name: value for name, value in os.environ.items() if name not in dropped}


def without_values(message: str, options: Collection[str]) -> str:
    """sbatch quotes the options that it rejects, and some come from the user's variables."""
    for name, value in for_sbatch(options).items():
        if name.startswith("SBATCH_") and len(value) > 3:
            message = message.replace(value, f"${name}")
    return message


def inside_job() -> bool:
    return "SLURM_JOB_ID" in os.environ or "SLURM_JOBID" in os.environ


def default_target() -> str | None:
    """The Slurm cluster that the environment sends jobs to."""
    return os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS") or None
