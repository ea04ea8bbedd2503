"""Gathers like jobs into arrays, and works out what each array must wait for."""

from collections.abc import Callable, Iterator
from itertools import groupby

from msgspec import Struct, structs

from rowpy.config.clusters import Cluster
from rowpy.ledger.entries import Submission
from rowpy.planning.jobs import Job, JobKind
from rowpy.planning.user_options import users_options

MOST_NAMED_PARENTS = 100
"""Beyond this many, a job waits for its parents' whole arrays."""
LONGEST_INDEXES = 4000
"""Slurm reads at most 4096 bytes of array indexes."""
MOST_SPARSE_TASKS = 500
"""So many indexes fit in that, however large they are."""


class Parent(Struct, frozen=True):
    """An earlier job."""

    submission: Submission
    index: int


class Task(Struct, frozen=True):
    index: int
    job: Job
    parents: list[Parent]
    """The jobs that it waits for."""


class Batch(Struct, frozen=True):
    """What one call to sbatch submits."""

    kind: JobKind
    tasks: list[Task]
    array: bool
    paired: bool = False
    """Each task has the index of the one array task that it waits for."""

    def first(self, count: int) -> "Batch":
        return structs.replace(self, tasks=self.tasks[:count])

    def dependency(self, may_use_or: bool) -> str | None:
        """Every form here is met however the parents end, so nothing pends forever."""
        if self.paired and may_use_or:
            array = _nearest(self.tasks[0])[0].submission.job
            return f"aftercorr:{array}?afterany:{array}"
        return _after_any([parent for task in self.tasks for parent in task.parents])

    def own_dependencies(self, may_use_or: bool) -> dict[str, str]:
        """By ranges of indexes, what those tasks wait for, where it is less than `dependency`."""
        if not self.array or (self.paired and may_use_or):
            return {}
        sharing: dict[str | None, list[int]] = {}
        for task in self.tasks:
            sharing.setdefault(_after_any(task.parents), []).append(task.index)
        shared = self.dependency(may_use_or)
        return {index_ranges(i): own for own, i in sharing.items() if own and own != shared}


def arrays_allowed(cluster: Cluster, kind: JobKind) -> bool:
    given = users_options(cluster, kind.action)
    own = kind.action.options_on(cluster.name)
    logs = [own.output_file_path, own.output_file_name, given.get("output"), given.get("error")]
    changed = "array" in given or "singleton" in given.get("dependency", "")
    return cluster.job_arrays and not changed and not any("%x" in (log or "") for log in logs)


def make_batches(
    jobs: list[Job], parents_of: Callable[[Job], list[Parent]], most_tasks: int
) -> Iterator[Batch]:
    """Batch the jobs of one action."""
    tasks = [Task(0, job, parents_of(job)) for job in jobs]
    if most_tasks < 2:
        yield from _numbered(tasks, 1)
        return
    alike: dict[tuple[JobKind, bool, str | None], list[Task]] = {}
    for task in tasks:
        partner = _partner(task)
        kind = (task.job.kind, bool(task.parents), partner.submission.token if partner else None)
        alike.setdefault(kind, []).append(task)
    for members in alike.values():
        by_partner = {partner.index: task for task in members if (partner := _partner(task))}
        if len(members) > 1 and len(by_partner) == len(members):
            yield from _paired(by_partner)
        else:
            yield from _numbered(members, most_tasks)


def index_ranges(indexes: list[int]) -> str:
    """For example 0-3,7."""
    runs = [list(run) for _, run in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0][1]}-{run[-1][1]}" if run[1:] else str(run[0][1]) for run in runs)


def _paired(by_partner: dict[int, Task]) -> Iterator[Batch]:
    indexes = sorted(by_partner)
    tasks = [structs.replace(by_partner[index], index=index) for index in indexes]
    size = len(tasks) if len(index_ranges(indexes)) < LONGEST_INDEXES else MOST_SPARSE_TASKS
    for start in range(0, len(tasks), size):
        yield Batch(tasks[0].job.kind, tasks[start : start + size], array=True, paired=True)


def _numbered(tasks: list[Task], most_tasks: int) -> Iterator[Batch]:
    for start in range(0, len(tasks), most_tasks):
        chunk = tasks[start : start + most_tasks]
        numbered = [Task(index, task.job, task.parents) for index, task in enumerate(chunk)]
        yield Batch(chunk[0].job.kind, numbered, array=len(chunk) > 1)


def _after_any(parents: list[Parent]) -> str | None:
    ids = dict.fromkeys(parent.submission.job_id(parent.index) for parent in parents)
    if len(ids) > MOST_NAMED_PARENTS:
        ids = dict.fromkeys(str(parent.submission.job) for parent in parents)
    return "afterany:" + ":".join(ids) if ids else None


def _nearest(task: Task) -> list[Parent]:
    """The parents that no other parent is known to wait for."""
    few = task.parents if len(task.parents) <= 8 else []  # a wide fan-in has no one partner
    return [p for p in task.parents if not any(_follows(other, p) for other in few)]


def _follows(later: Parent, earlier: Parent) -> bool:
    return (
        earlier.submission.token in later.submission.after
        and later.submission.tasks[later.index] == earlier.submission.tasks[earlier.index]
    )


def _partner(task: Task) -> Parent | None:
    """The one array task that this job waits for, if there is just one."""
    nearest = _nearest(task) if task.parents else []
    return nearest[0] if len(nearest) == 1 and nearest[0].submission.array else None
