"""The keys of a cluster and its partitions."""

from typing import Literal

from rowpy.config.durations import Duration
from rowpy.config.fields import (
    Choice,
    Count,
    CountOrZero,
    Name,
    Price,
    Table,
    require_gpu_backend,
    require_single_lines,
)


class Partition(Table, frozen=True):
    """One kind of node in a queue. Several entries may share a name."""

    name: Name
    maximum_cpus_per_job: CountOrZero | None = None
    minimum_gpus_per_job: CountOrZero | None = None
    maximum_gpus_per_job: CountOrZero | None = None
    require_cpus_multiple_of: Count | None = None
    require_gpus_multiple_of: Count | None = None
    warn_cpus_not_multiple_of: Count | None = None
    warn_gpus_not_multiple_of: Count | None = None
    cpus_per_node: Count | None = None
    gpus_per_node: Count | None = None
    nodes_option: bool = True
    memory_per_cpu_mb: Count | None = None
    memory_per_gpu_mb: Count | None = None
    prevent_auto_select: bool = False
    account_suffix: str | None = None
    maximum_walltime: Duration | None = None
    minimum_nodes: Count | None = None
    maximum_nodes: Count | None = None
    memory_per_node_mb: Count | None = None
    whole_nodes: bool = False
    architecture: str | None = None
    features: tuple[str, ...] = ()
    gpu_backend: str | None = None
    gpu_model: str | None = None
    gpu_memory_mb: Count | None = None
    slurm_gpus_per_task: str | None = None
    qos: str | None = None
    constraint: str | None = None
    avoid: tuple[Name, ...] = ()
    price_per_cpu_hour: Price | None = None
    price_per_gpu_hour: Price | None = None
    price_per_gb_hour: Price | None = None
    price_per_node_hour: Price | None = None
    price_step: Price | None = None
    charged_cpus_multiple_of: Count | None = None
    maximum_memory_per_cpu_mb: Count | None = None
    default_cpus_per_gpu: Count | None = None
    default_memory_per_cpu_mb: Count | None = None
    default_memory_per_gpu_mb: Count | None = None
    default_memory_per_node_mb: Count | None = None

    def __post_init__(self) -> None:
        require_single_lines(self, "name", "account_suffix", "slurm_gpus_per_task", "qos")
        require_single_lines(self, "features", "constraint", "avoid")
        if self.gpu_backend is not None:
            require_gpu_backend(self.gpu_backend)


class Identify(Choice, frozen=True):
    """How to tell that this is the cluster."""

    by_environment: tuple[str, str] | None = None
    by_hostname: Name | None = None
    by_slurm_name: Name | None = None
    always: bool | None = None


class Cluster(Table, frozen=True):
    """A place where jobs run."""

    name: Name
    identify: Identify
    scheduler: Literal["slurm", "bash"]
    submit_options: tuple[str, ...] = ()
    slurm_gpus_per_task: str = "--gpus-per-task="
    job_arrays: bool = True
    gpu_option: bool = True
    memory_option: bool = True
    partition_option: bool = True
    always_nodes: bool = False
    avoid: tuple[Name, ...] = ()
    price_unit: str | None = None
    sum_prices: bool = False
    minimum_charge: Price | None = None
    minimum_charged_walltime: Duration | None = None
    template: Name | None = None
    partition: tuple[Partition, ...] = ()

    def __post_init__(self) -> None:
        require_single_lines(self, "name", "submit_options", "slurm_gpus_per_task", "avoid")


class ClustersFile(Table, frozen=True):
    """rowpy cluster definitions."""

    cluster: tuple[Cluster, ...] = ()
