"""The line that starts an action's command: its launchers, and a job step where it is packed."""

import re

from msgspec import Struct

from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster
from rowpy.config.commands import Command, command_of
from rowpy.config.launchers import Launcher
from rowpy.planning.gpus import Layout, step_gpu_options
from rowpy.planning.signals import users_signal
from rowpy.planning.totals import Totals, processes_per_directory
from rowpy.support.errors import PlanError
from rowpy.support.text import did_you_mean

_CALLS_SRUN = re.compile(r"(?m)(?:^|[;&|(])[ \t]*srun[ \t]")


class Launch(Struct, frozen=True):
    command: str
    step: str | None
    """The srun that gives one packed directory its share, where no launcher does."""
    through_srun: bool
    relayed: str | None
    """The signal of the user's own --signal, for the command's shell."""


def plan_launch(
    cluster: Cluster,
    launchers: dict[str, Launcher],
    action: Action,
    totals: Totals,
    layout: Layout | None,
    chained: bool,
) -> Launch:
    command, packed = command_of(action), action.group.parallel
    each = processes_per_directory(action)
    if packed:
        _check_packing(cluster, action, command)
    processes = each if packed and each else totals.processes
    chosen = _chosen(launchers, action, processes)
    # A job learns only as it starts which of its directories are ready and not yet done.
    may_shrink = chained or (action.products and not command.each_directory)
    count = '"$ACTION_PROCESSES"' if may_shrink and each and not packed else processes
    in_steps = packed and cluster.scheduler == "slurm"
    words = []
    for launcher in chosen:
        words += [launcher.executable] if launcher.executable else []
        if in_steps and launcher.is_srun:  # inside a step it would hang, so it becomes the step
            words += _step_options(launcher, processes)
        if layout and launcher.is_srun and (in_steps or launcher.processes is not None):
            words += step_gpu_options(layout)
            if launcher.gpus_per_process is None:  # the job does not say which GPUs are whose
                words.append(f"--gpus-per-task={totals.gpus_per_process}")
        for text, figure in [
            (launcher.processes, count),
            (launcher.threads_per_process, totals.threads),
            (launcher.gpus_per_process, totals.gpus_per_process),
        ]:
            if text is not None and figure:
                words.append(f"{text}{figure}")
    has_srun = any(launcher.is_srun for launcher in chosen)
    step = _step(totals, layout, processes, chosen) if in_steps and not has_srun else None
    through_srun = in_steps or has_srun or bool(_CALLS_SRUN.search(command.text))
    return Launch(_prefixed(command.text, words), step, through_srun, users_signal(cluster, action))


def _chosen(launchers: dict[str, Launcher], action: Action, processes: int) -> list[Launcher]:
    place = f"workflow.toml: launchers of '{action.name}'"
    for name in action.launchers:
        if name not in launchers:
            raise PlanError(
                f"{place}: no launcher is named '{name}'.{did_you_mean(name, launchers)}"
            )
    starters = [name for name in action.launchers if launchers[name].processes is not None]
    if len(starters) > 1:
        raise PlanError(f"{place}: {' and '.join(starters)} each start processes. Keep only one.")
    if processes > 1 and not starters:
        raise PlanError(
            f"{place}: a job has {processes:,} processes, and no launcher starts them. "
            'Add one, as in launchers = ["mpi"].'
        )
    return [launchers[name] for name in action.launchers]


def _check_packing(cluster: Cluster, action: Action, command: Command) -> None:
    place = f"workflow.toml: '{action.name}' has group.parallel"
    if not command.each_directory:
        raise PlanError(f"{place}, so its command must hold {{directory}}, not {{directories}}.")
    if (action.resources.processes.per_submission or 1) > 1:
        raise PlanError(f"{place}, so give each directory its share with processes.per_directory.")
    if action.resources.gpus_per_process and not cluster.gpu_option:
        raise PlanError(f"{place}, and Slurm on '{cluster.name}' cannot share out a node's GPUs.")
    if cluster.scheduler == "slurm" and _CALLS_SRUN.search(command.text):
        raise PlanError(
            f"{place}, and an srun in its command would not get the directory's share of the job. "
            'Take it out, and write launchers = ["mpi"].'
        )


def _step_options(srun: Launcher, processes: int) -> list[str]:
    most_nodes = f"SLURM_JOB_NUM_NODES < {processes} ? SLURM_JOB_NUM_NODES : {processes}"
    nodes = f'"1-$(({most_nodes}))"' if processes > 1 else 1
    tasks = ["--ntasks=1"] if srun.processes is None else []
    return ["--exact", f"--nodes={nodes}", *tasks]


def _step(totals: Totals, layout: Layout | None, processes: int, launchers: list[Launcher]) -> str:
    cpus = processes * (totals.threads or 1)
    step = f"srun --exact --export=ALL --nodes=1 --ntasks=1 --cpus-per-task={cpus}"
    if totals.gpus_per_process and (processes > 1 or layout):
        gpus = f"--gpus-per-task={processes * totals.gpus_per_process}"
        step = " ".join([step, *step_gpu_options(layout), gpus])
    if any(launcher.processes is not None for launcher in launchers):
        # Seeing these, mpirun would reach for the whole job through srun, and hang.
        step += " env -u SLURM_JOBID -u SLURM_NODELIST"
    return step


def _prefixed(command: str, words: list[str]) -> str:
    first_word = re.match(r"(?:\s+|#.*|\\\n)*", command)
    assert first_word
    lead, rest = command[: first_word.end()].lstrip(), command[first_word.end() :].rstrip()
    return lead + " ".join([*words, rest])
