"""A plan as people and programs read it."""

from collections import Counter
from math import fsum

from msgspec import Struct

from rowpy.config.durations import format_duration
from rowpy.execution.rehearsal import Estimate
from rowpy.planning.demand import hours_unit
from rowpy.planning.jobs import Job, Shape
from rowpy.planning.plan import Plan, known_cost, priced
from rowpy.support.text import counted, figure


class PlannedJob(Struct, frozen=True):
    action: str
    directories: list[str]
    partition: str | None
    processes: int
    cpus: int
    gpus: int
    memory_mb: int | None
    walltime_seconds: int
    maximum_cost: float | None


class Check(Struct, frozen=True):
    """What Slurm says of one kind of job."""

    action: str
    partition: str | None
    resources: str
    answered: bool
    start: int | None
    objection: str | None


def planned_job(job: Job) -> PlannedJob:
    shape, request = job.shape, job.shape.request
    return PlannedJob(
        shape.action.name,
        job.directories,
        request.partition,
        shape.demand.processes,
        request.cpus,
        request.gpus,
        request.memory_mb,
        request.seconds,
        shape.maximum_cost,
    )


def check_of(estimate: Estimate) -> Check:
    shape = estimate.shape
    return Check(
        shape.action.name,
        shape.request.partition,
        resources_line(shape),
        estimate.answered,
        estimate.start,
        estimate.objection,
    )


def kinds_of_job(plan: Plan) -> list[tuple[Shape, int, int]]:
    """Each kind, with its numbers of jobs and of directories."""
    jobs, directories = Counter[Shape](), Counter[Shape]()
    for job in plan.jobs:
        jobs[job.shape] += 1
        directories[job.shape] += len(job.directories)
    return [(shape, count, directories[shape]) for shape, count in jobs.items()]


def resources_line(shape: Shape) -> str:
    request = shape.request
    parts = [counted(request.cpus, "CPU")] + (
        [counted(request.gpus, "GPU")] if request.gpus else []
    )
    if request.memory_mb:
        raised = " (raised)" if request.raised_memory else ""
        parts.append(f"{request.memory_mb:,} MB per {'GPU' if request.gpus else 'CPU'}{raised}")
    parts.append(
        format_duration(request.seconds) + (" (raised)" if request.raised_walltime else "")
    )
    return ", ".join(parts)


def ceiling_line(plan: Plan) -> str:
    hours: dict[str, list[float]] = {}
    for shape, count, _ in kinds_of_job(plan):
        hours.setdefault(hours_unit(shape.action), []).append(shape.placement.demand.hours * count)
    usage = " and ".join(
        f"{figure(fsum(amounts))} {unit}" for unit, amounts in sorted(hours.items())
    )
    line = f"{counted(len(plan.jobs), 'job')} may use up to {usage}"
    known = known_cost(plan.jobs)
    if plan.maximum_cost is not None:
        return f"{line}, and cost at most {priced(known, plan.cluster)}."
    if known:
        return (
            f"{line}. Some prices are unknown; the rest cost at most {priced(known, plan.cluster)}."
        )
    return f"{line}." + (" Prices are unknown." if plan.cluster.scheduler == "slurm" else "")
