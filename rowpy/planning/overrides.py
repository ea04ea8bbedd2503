"""What a job gets from the scheduler options that are written by hand."""

from msgspec import Struct


class Overrides(Struct, frozen=True):
    """The scheduler reads them from the action's `custom` and from the cluster's file."""

    partition: str | None = None
    nodes: int = 0
    processes_per_node: int = 0
    whole_nodes: bool = False
    scatters: bool = False
    """The job may get more nodes than it needs."""
    one_thread_per_core: bool = False
    resizing: list[str] = []
    """The options that make it another job than the one that rowpy would price."""
    shared_gpu_options: dict[str | None, str] = {}
    """By a partition's slurm_gpus_per_task, the option's name if it is not for each process."""
