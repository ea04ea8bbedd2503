"""Each ended job's time and memory: from accounting where it has them, else from the record."""

import re
from collections import defaultdict

from msgspec import Struct

from rowpy.ledger.entries import UNTOUCHED, JobResult
from rowpy.schedulers.slurm.identity import token_of
from rowpy.schedulers.slurm.replies import Usage
from rowpy.tracking.context import Context

DEFAULT_SAMPLING_SECONDS = 30


class Measured(Struct, frozen=True):
    """None means that the figure is not known."""

    job: JobResult
    seconds: float | None
    cpu_seconds: float | None
    script_bytes: int | None = None
    """The peak memory of the job's script, with all that it starts itself."""
    task_bytes: int | None = None
    """The peak memory of the largest process that srun started."""
    well_sampled: bool = False
    """Accounting looks at memory only now and then, so it can miss a short job's peak."""

    @property
    def worked_on(self) -> int:
        return sum(result not in UNTOUCHED for result in self.job.results)

    @property
    def succeeded(self) -> bool:
        return set(self.job.results) - UNTOUCHED in ({"succeeded"}, {"no products"})

    def peak_mb(self, units_per_process: int) -> float | None:
        """For each GPU in a GPU job, else for each CPU."""
        request = self.job.request
        units = request.gpus or request.cpus
        shares = [
            (self.script_bytes or 0) / units,
            (self.task_bytes or 0) / min(units, units_per_process),
        ]
        return max(shares) / 2**20 or None


def measure(context: Context, jobs: list[JobResult]) -> list[Measured]:
    rows = _accounting(context, jobs) if context.cluster.scheduler == "slurm" else {}
    sampling = _sampling_seconds(context) if rows else 0
    return [_measured(job, rows.get((job.token, job.job), []), sampling) for job in jobs]


def _accounting(
    context: Context, jobs: list[JobResult]
) -> dict[tuple[str | None, str], list[Usage]]:
    """By token and id: each job's own row, and then those of its steps."""
    by_target, rows = defaultdict(list), defaultdict(list)
    for job in jobs:
        if job.cluster == context.cluster.name:
            by_target[job.slurm_cluster].append(job)
    for target, there in by_target.items():
        ids = {job.job.partition("_")[0] for job in there if job.job[0].isdecimal()}
        since, token = min(job.submitted for job in there), None
        for usage in context.slurm.accounting(ids, since, target, steps=True):
            token = token if usage.step else token_of(usage.entry)
            rows[token, usage.entry.task_id].append(usage)
    return rows


def _sampling_seconds(context: Context) -> int:
    """Zero where memory is looked at only as a job ends."""
    setting = context.slurm.settings.get("JobAcctGatherFrequency", "")
    found = re.search(r"(?:^|task=)([0-9]+)", setting)
    return int(found[1]) if found else DEFAULT_SAMPLING_SECONDS


def _measured(job: JobResult, rows: list[Usage], sampling: int) -> Measured:
    if not rows or rows[0].entry.live:
        if job.started is None or job.ended is None or "lost" in job.results:
            return Measured(job, None, job.cpu_seconds)
        return Measured(job, float(max(0, round(job.ended - job.started))), job.cpu_seconds)
    whole, *steps = rows
    script = max((step.peak_bytes or 0 for step in steps if step.step == "batch"), default=0)
    task = max((step.peak_bytes or 0 for step in steps if step.step.isdecimal()), default=0)
    seconds = float(whole.entry.seconds_used)
    return Measured(
        job,
        seconds,
        whole.cpu_seconds or job.cpu_seconds,
        script or None,
        task or None,
        well_sampled=bool(script or task) and 0 < 2 * sampling <= seconds,
    )
