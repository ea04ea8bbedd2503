"""What one `run` has tried, and so what it may try again."""

from msgspec import Struct, field

from rowpy.config.actions import Action
from rowpy.execution.context import Context
from rowpy.ledger.entries import UNTOUCHED, JobResult, Result
from rowpy.ledger.row_jobs import ROW_TOKEN
from rowpy.planning import retries
from rowpy.planning.jobs import Job
from rowpy.selection.inclusion import included
from rowpy.selection.status import Survey


class Failure(Struct, frozen=True):
    action: str
    directory: str
    cause: str
    exit_code: int | None
    job: str
    log: str | None


class RunSummary(Struct):
    jobs: int = 0
    """How many jobs it started, retries included."""
    failures: list[Failure] = field(default_factory=list)
    """Directories whose last run did not complete them."""
    left_out: list[str] = field(default_factory=list)
    """Why some work could not be started."""
    maximum_cost: float | None = 0

    @property
    def succeeded(self) -> bool:
        return not self.failures and not self.left_out


class Tally:
    def __init__(self, context: Context, first: Survey, actions: list[Action]) -> None:
        self._history, self._actions = context.ledger.history, actions
        self._generation, self._sequence = first.activity.generation, first.activity.sequence
        self._adopted = {
            (job.result.token, job.result.index)
            for holders in first.activity.holders.values()
            for job in holders.values()
        }
        self._tried: dict[str, dict[str, tuple[Result, JobResult]]] = {a.name: {} for a in actions}
        self._given_up: dict[str, set[str]] = {a.name: set() for a in actions}

    def update(self, survey: Survey) -> None:
        """Any rowpy may have moved a job into the history, so that is read as well."""
        ended = self._history.between(self._generation, survey.activity.generation)
        self._generation = survey.activity.generation
        for job in (*ended, *(job.result for job in survey.activity.jobs)):
            if isinstance(job, JobResult) and self._is_ours(job):
                self._note(job)

    def barred(self, survey: Survey) -> dict[str, set[str]]:
        """By action, the directories that must not run again."""
        barred = {name: set(tried) for name, tried in self._tried.items()}
        for action in self._actions:
            marks, tried = survey.marks(action.name), self._tried[action.name]
            again = {
                name
                for name, mark in marks.items()
                if name in tried
                and tried[name][0] not in UNTOUCHED
                and retries.may_retry(action, mark)
            }
            rows = included(survey.index, action, survey.index.rows_of(again) & survey.scope)
            barred[action.name] -= set(survey.names_of(rows)) - self._given_up[action.name]
        return barred

    def give_up_if_futile(self, survey: Survey, job: Job) -> bool:
        """A retry that cannot get more of what it ran out of would only burn the allocation."""
        action, request = job.shape.action, job.shape.request
        futile = set()
        for name in job.attempts.keys() & self._tried[action.name].keys():
            mark = survey.marks(action.name)[name]
            if (used := mark.request) is None:
                continue
            if mark.result == "out of memory" and action.retry.memory_factor > 1:
                same = used.memory_mb is not None and (request.memory_mb or 0) <= used.memory_mb
            else:
                wants_time = (
                    retries.needs_more_time(action, mark) and action.retry.walltime_factor > 1
                )
                same = wants_time and request.walltime_figure <= used.walltime_figure
            if same:
                futile.add(name)
        self._given_up[action.name] |= futile
        return bool(futile)

    def failures(self, survey: Survey) -> list[Failure]:
        found = []
        for action, tried in self._tried.items():
            unwell = {name for name, (result, _) in tried.items() if result != "succeeded"}
            rows = survey.index.rows_of(unwell) & survey.scope & ~survey.completed(action)
            for name in survey.names_of(rows):
                result, job = tried[name]
                label = f"{job.cluster}/{job.job}"
                found.append(Failure(action, name, result, job.codes.get(name), label, job.log))
        return found

    def _is_ours(self, job: JobResult) -> bool:
        since_start = job.sequence > self._sequence or (job.token, job.index) in self._adopted
        return since_start and job.action in self._tried and job.token != ROW_TOKEN

    def _note(self, job: JobResult) -> None:
        tried = self._tried[job.action]
        # What a job did not get to may run, as long as the job made progress and nobody stopped it.
        stopped = "cancelled" in job.results or UNTOUCHED.issuperset(job.results)
        for name, result in zip(job.directories, job.results):
            counts = result not in UNTOUCHED or (result == "not reached" and stopped)
            if counts and (name not in tried or tried[name][1].sequence <= job.sequence):
                tried[name] = (result, job)
