"""Gathers like jobs into arrays, and works out what each array must wait for."""

from collections.abc import Callable, Iterator
from itertools import groupby

from msgspec import Struct, structs

from rowpy.config.clusters import Cluster
from rowpy.ledger.entries import Submission
from rowpy.planning.jobs import Job, Shape
from rowpy.planning.sbatch_options import users_options

MOST_NAMED_PARENTS = 100
MOST_SPARSE_TASKS = 700
"""Slurm reads at most 4096 bytes of array indexes."""


class Parent(Struct, frozen=True):
    """A place in an earlier job."""

    submission: Submission
    index: int
    item: int


class Task(Struct, frozen=True):
    index: int
    job: Job
    parents: list[tuple[int, Parent]]
    """For a position among the job's directories, an earlier job that must do well with it."""


class Batch(Struct, frozen=True):
    """What one call to sbatch submits."""

    shape: Shape
    tasks: list[Task]
    array: bool
    paired: bool = False
    """Each task has the index of the one array task that it waits for."""

    def first(self, count: int) -> "Batch":
        return structs.replace(self, tasks=self.tasks[:count])

    def dependency(self, may_use_or: bool) -> str | None:
        """Every form here is met however the parents end, so nothing pends forever."""
        parents = [parent for task in self.tasks for _, parent in task.parents]
        if self.paired and may_use_or:
            [array] = {p.submission.job for task in self.tasks for p in _nearest(task)}
            return f"aftercorr:{array}?afterany:{array}"
        ids = dict.fromkeys(parent.submission.job_id(parent.index) for parent in parents)
        if len(ids) > MOST_NAMED_PARENTS:
            ids = dict.fromkeys(str(parent.submission.job) for parent in parents)
        return "afterany:" + ":".join(ids) if ids else None


def arrays_allowed(cluster: Cluster, shape: Shape) -> bool:
    if cluster.scheduler == "bash":
        return True
    given = users_options(cluster, shape.action)
    own = shape.action.options_on(cluster.name)
    logs = [own.output_file_path, own.output_file_name, given.get("output"), given.get("error")]
    changed = "array" in given or "singleton" in given.get("dependency", "")
    return cluster.job_arrays and not changed and not any("%x" in (log or "") for log in logs)


def make_batches(
    jobs: list[Job], parents_of: Callable[[Job], list[tuple[int, Parent]]], most_tasks: int
) -> Iterator[Batch]:
    """Batch the jobs of one action."""
    tasks = [Task(0, job, parents_of(job)) for job in jobs]
    if most_tasks < 2:
        yield from (_alone(task) for task in tasks)
        return
    alike: dict[tuple[Shape, str | None], list[Task]] = {}
    for task in tasks:
        partner = _partner(task) if task.parents else None
        after = partner.submission.token if partner else "several" if task.parents else None
        alike.setdefault((task.job.shape, after), []).append(task)
    for (shape, after), members in alike.items():
        partners = {p.index: task for task in members if after and (p := _partner(task))}
        if len(members) > 1 and len(partners) == len(members):
            lined_up = [structs.replace(partners[index], index=index) for index in sorted(partners)]
            size = (
                len(lined_up) if len(index_ranges(sorted(partners))) < 4000 else MOST_SPARSE_TASKS
            )
            for start in range(0, len(lined_up), size):
                yield Batch(shape, lined_up[start : start + size], True, paired=True)
            continue
        for start in range(0, len(members), most_tasks):
            chunk = members[start : start + most_tasks]
            numbered = [Task(n, task.job, task.parents) for n, task in enumerate(chunk)]
            yield Batch(shape, numbered, True) if chunk[1:] else _alone(chunk[0])


def index_ranges(indexes: list[int]) -> str:
    """For example 0-3,7."""
    runs = [list(run) for _, run in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0][1]}-{run[-1][1]}" if run[1:] else str(run[0][1]) for run in runs)


def _alone(task: Task) -> Batch:
    return Batch(task.job.shape, [task], False)


def _nearest(task: Task) -> list[Parent]:
    """The parents that no other parent is known to wait for."""
    parents = {(p.submission.token, p.index): p for _, p in task.parents}
    few = list(parents.values()) if len(parents) <= 8 else []  # a wide fan-in has no one partner
    return [p for p in parents.values() if not any(_follows(other, p) for other in few)]


def _follows(later: Parent, earlier: Parent) -> bool:
    return (
        earlier.submission.token in later.submission.after
        and later.submission.tasks[later.index] == earlier.submission.tasks[earlier.index]
    )


def _partner(task: Task) -> Parent | None:
    """The one array task that this job waits for, if there is just one."""
    nearest = _nearest(task)
    return nearest[0] if len(nearest) == 1 and nearest[0].submission.array else None
