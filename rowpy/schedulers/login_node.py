"""Keeps work off the login node of a cluster that rowpy does not know."""

import os
import re
import shutil

from rowpy.config.sites import slurm_name
from rowpy.schedulers.calls import call
from rowpy.schedulers.slurm import environment

UNKNOWN_LOGIN_NODE = (
    "This machine has Slurm, but no cluster file matches it, so jobs would run right here on the "
    "login node.\nDescribe the cluster with `rowpy discover --save`, or use `--cluster none` to "
    "run here anyway."
)


def is_login_node() -> bool:
    """Whether this machine can submit to Slurm and is not itself inside a job."""
    if environment.inside_job() or not shutil.which("sbatch"):
        return False
    if slurm_name() or "SLURM_CONF_SERVER" in os.environ:
        return True
    return bool(re.search(r"\bUP\b", call(["scontrol", "ping"], environment.for_queries(), 5).out))
