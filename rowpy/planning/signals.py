"""The signal that a user's own --signal has Slurm send to the job's shell."""

import re
from signal import Signals

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster
from rowpy.planning.sbatch_options import CHECKPOINT_NOTICE
from rowpy.planning.user_options import users_options
from rowpy.support.errors import PlanError

_TO_THE_SHELL = re.compile(r"R?BR?:(?:SIG)?(\w+)(?:@.*)?")
_CATCHABLE = {
    written: signal.name[3:]
    for signal in set(Signals) - {Signals.SIGKILL, Signals.SIGSTOP}
    for written in (signal.name[3:], str(signal.value))
}


def users_signal(cluster: Cluster, action: Action) -> str | None:
    """The job's shell passes it on to the command's, where the user's trap is."""
    written = users_options(cluster, action).get("signal") if cluster.scheduler == "slurm" else None
    if written is None:
        return None
    found = _TO_THE_SHELL.fullmatch(written.upper())
    name = _CATCHABLE.get(found[1]) if found else None
    place = f"workflow.toml: '{action.name}' has the sbatch option --signal={written}"
    if action.checkpoint:
        if name != CHECKPOINT_NOTICE:
            raise PlanError(f"{place}, which would replace its checkpoint. Keep only one.")
        return None
    if name and action.group.parallel:
        raise PlanError(f"{place}, which cannot reach a packed command. Use checkpoint instead.")
    return name
