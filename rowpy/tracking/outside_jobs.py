"""Finds the live jobs that have left a note here, and that this ledger does not know."""

from rowpy.ledger.entries import VERSION, JobResult, Request, Submission
from rowpy.schedulers.slurm.identity import token_of
from rowpy.state.activity import Activity, OpenJob
from rowpy.state.job_state import QueueEntry
from rowpy.state.outcomes import JobFacts
from rowpy.support import processes
from rowpy.support.errors import SchedulerError
from rowpy.tracking.context import Context
from rowpy.workspace.notes import Note


class Strays:
    def __init__(self, context: Context, activity: Activity) -> None:
        self._context, self._activity = context, activity
        self._jobs: dict[str, OpenJob | None] = {}
        self._queues: dict[str, dict[tuple[str | None, int | None], QueueEntry] | None] = {}

    def live_job(self, note: Note) -> OpenJob | None:
        if note.holder not in self._jobs:
            self._jobs[note.holder] = self._look_for(note)
        return self._jobs[note.holder]

    def _look_for(self, note: Note) -> OpenJob | None:
        token, _, index = note.holder.partition(".")
        scheduler, _, place = note.place.partition(":")
        if scheduler == "bash" and place == processes.this_host():
            lives = note.pid > 0 and processes.session_is_alive(note.pid, note.time)
            return self._stand_in(note, f"process{note.pid}", None) if lives else None
        if not (scheduler == self._context.cluster.scheduler == "slurm" and index.isdecimal()):
            return None
        queue = self._queue(place)
        if queue is None:
            return self._stand_in(note, "unknown", None)
        entry = queue.get((token, int(index))) or queue.get((token, None))
        return self._stand_in(note, entry.task_id, entry) if entry else None

    def _queue(self, target: str) -> dict[tuple[str | None, int | None], QueueEntry] | None:
        """Everyone's live jobs, by token and index. None if the queue cannot be read."""
        if target not in self._queues:
            try:
                entries = self._context.slurm.queue(None, target or None)
                self._queues[target] = {(token_of(e), e.index): e for e in entries if e.live}
            except SchedulerError as error:
                # A copy from another site can name a cluster that does not exist here.
                self._queues[target] = {} if target else None
                if not target:
                    self._activity.queue_error = str(error)
        return self._queues[target]

    def _stand_in(self, note: Note, job: str, entry: QueueEntry | None) -> OpenJob:
        cluster, token, request = self._context.cluster, note.holder, Request(0, 0, 0, 0)
        submission = Submission(
            version=VERSION,
            token=token,
            sequence=0,
            time=note.time,
            cluster=cluster.name,
            scheduler=cluster.scheduler,
            user="",
            host="",
            pid=0,
            action="",
            products=[],
            request=request,
            tasks={0: []},
            job=job,
        )
        result = JobResult(token, 0, 0, cluster.name, job, "", request, [], [], note.time)
        return OpenJob(JobFacts(submission, 0, True, None, entry), result, here=True)
