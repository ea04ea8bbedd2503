"""The variables that templates see. docs/templates.md lists the ones that users may rely on."""

from typing import Any

from msgspec import Struct

from rowpy.config.commands import command_of
from rowpy.ledger.entries import Submission
from rowpy.planning.batches import Batch, Parent, Task
from rowpy.planning.demand import processes_per_directory
from rowpy.planning.envelope import Envelope
from rowpy.planning.plan import Plan
from rowpy.planning.sbatch_options import CHECKPOINT_NOTICE
from rowpy.selection.verdicts import CHECKPOINT

_FORWARDED_BY_SRUN = ("USR1", "USR2")


class Ticket(Struct, frozen=True):
    """Ties a script to the ledger."""

    submission: Submission
    envelope: Envelope
    ledger_folder: str | None
    """None in a dry run, whose script can be run by hand and records nothing."""


def script_variables(plan: Plan, batch: Batch, ticket: Ticket) -> dict[str, Any]:
    shape, cluster, workflow = batch.shape, plan.cluster, plan.workflow
    action, demand, command = shape.action, shape.demand, command_of(shape.action)
    on_slurm = cluster.scheduler == "slurm"
    checkpoint = action.checkpoint.signal_name if action.checkpoint and on_slurm else None
    signals = ("TERM", "INT", "HUP", checkpoint, shape.launch.relayed)
    exports = {
        "ACTION_WORKSPACE_PATH": workflow.workspace.path,
        "ACTION_CLUSTER": cluster.name,
        "ACTION_NAME": action.name,
        "ACTION_PROCESSES": demand.processes,
        "ACTION_WALLTIME_IN_MINUTES": demand.seconds // 60,
        "ACTION_PROCESSES_PER_DIRECTORY": action.resources.processes.per_directory,
        "ACTION_THREADS_PER_PROCESS": demand.threads,
        "ACTION_GPUS_PER_PROCESS": demand.gpus_per_process,
    }
    inputs = [
        path for name in action.previous_actions for path in workflow.named(name)[0].product_paths
    ]
    each = processes_per_directory(action)
    return {
        "action": action.name,
        "cluster": cluster.name,
        "scheduler": cluster.scheduler,
        "partition": shape.placement.name,
        "processes": demand.processes,
        "threads_per_process": demand.threads,
        "gpus_per_process": demand.gpus_per_process,
        "memory_mb": shape.request.memory_mb,
        "walltime_minutes": demand.minutes,
        "project_root": workflow.root,
        "workspace_path": workflow.workspace.path,
        "job": {
            "directives": shape.options,
            "setup": (action.options_on(cluster.name).setup or "").strip(),
            "leading": ticket.envelope.leading,
            "trailing": ticket.envelope.trailing,
            "ledger": ticket.ledger_folder,
            "token": ticket.submission.token,
            "owner": ticket.submission.pid,
            "array": batch.array and on_slurm,
            "index": batch.tasks[0].index,
            "exports": {name: value for name, value in exports.items() if value is not None},
            "unset": [name for name, value in exports.items() if value is None],
            "command": shape.launch.command,
            "each_directory": command.each_directory,
            "uses_workspace_path": "${workspace_path" in command.text,
            "value_count": len(command.pointers),
            "keep_going": plan.manner.keep_going or plan.manner.chain,
            "chained": plan.manner.chain and bool(action.previous_actions),
            "inputs": list(dict.fromkeys(inputs)),
            "workspace_folder": workflow.workspace_folder,
            "whole": action.group.submit_whole,
            "processes_per_directory": each,
            "packed": action.group.parallel,
            "gpus_per_directory": (each or 1) * (demand.gpus_per_process or 0),
            "step": shape.launch.step,
            "relayed": shape.launch.relayed,
            "trapped": list(dict.fromkeys(filter(None, signals))),
            "checkpoint": checkpoint,
            "checkpoint_notice": CHECKPOINT_NOTICE,
            "checkpoint_word": CHECKPOINT,
            "srun_forwards_checkpoint": checkpoint in _FORWARDED_BY_SRUN,
        },
    }


def task_arrays(task: Task) -> dict[str, list[str]]:
    """The shell arrays that set one job of a batch apart."""
    job = task.job
    arrays = {"rowpy_directories": job.directories}
    for number, values in enumerate(job.values):
        arrays[f"rowpy_values_{number}"] = values
    if job.attempts:
        arrays["rowpy_attempts"] = [str(job.attempts.get(name, 1)) for name in job.directories]
    if task.parents:
        pairs: dict[str, list[str]] = {}
        for position, parent in task.parents:
            pairs.setdefault(_record_and_rule(parent), []).append(f"{position}:{parent.item}")
        arrays["rowpy_parents"] = [" ".join([head, *rest]) for head, rest in pairs.items()]
    return arrays


def _record_and_rule(parent: Parent) -> str:
    submission = parent.submission
    rule = "each" if submission.each_directory or parent.leftover else "together"
    if submission.whole:
        rule = str(len(submission.tasks[parent.index]))
    return f"{submission.token}.{parent.index} {rule}"
