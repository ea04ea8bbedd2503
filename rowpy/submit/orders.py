"""Turns a plan's jobs into batches, each with its ledger entry and its script."""

import os
import time
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from rowpy.config.commands import command_of
from rowpy.ledger.entries import VERSION, Submission
from rowpy.ledger.row_jobs import user_name
from rowpy.planning.batches import Batch, arrays_allowed, make_batches
from rowpy.planning.directives import options_in_header
from rowpy.planning.envelope import make_envelope
from rowpy.planning.jobs import Job
from rowpy.planning.plan import Plan
from rowpy.planning.user_options import users_options
from rowpy.schedulers.slurm import environment
from rowpy.schedulers.slurm.client import Order
from rowpy.scripts.rendering import Renderer, Script
from rowpy.scripts.variables import Ticket
from rowpy.state.status import State
from rowpy.submit.parents import Parents
from rowpy.support.processes import this_host
from rowpy.tracking.context import Context
from rowpy.tracking.results import command_checksum


class Draft(Struct, frozen=True):
    batch: Batch
    ticket: Ticket

    @property
    def submission(self) -> Submission:
        return self.ticket.submission

    @property
    def key(self) -> tuple[str, int]:
        """The token and index of its first job."""
        return self.submission.token, self.batch.tasks[0].index


class Batcher:
    """A later step is batched only after the earlier ones were accepted, as it needs their ids."""

    def __init__(self, context: Context, plan: Plan, state: State, renderer: Renderer) -> None:
        self.context, self.plan, self.renderer = context, plan, renderer
        self.orphans = 0
        """Chained jobs that were left out because an earlier step was."""
        self._sequence, self._left_notes = state.activity.sequence, state.activity.left_notes
        self._parents = Parents(state) if plan.options.chain else None

    def batches(self, jobs: list[Job]) -> Iterator[Batch]:
        parents = self._parents
        parents_of = parents.parents_of if parents else lambda _: []
        for _, group in groupby(jobs, lambda job: id(job.kind.action)):
            wanted = list(group)
            ready = [job for job in wanted if parents is None or parents.provides_for(job)]
            self.orphans += len(wanted) - len(ready)
            if ready:
                yield from make_batches(ready, parents_of, self._array_limit(ready))

    def draft(self, batch: Batch, token: str, dry_run: bool = False) -> Draft:
        cluster, kind = self.plan.cluster, batch.kind
        action, on_slurm = kind.action, cluster.scheduler == "slurm"
        envelope, given = make_envelope(cluster, batch, token), users_options(cluster, action)
        target = given.get("clusters") or environment.default_target()
        # Slurm looks for the logs from the job's working directory.
        workdir = given.get("chdir", "") if on_slurm else ""
        has_log = on_slurm or self.plan.options.local_logs
        error_log = given.get("error") if on_slurm else None
        self._sequence += 1
        submission = Submission(
            version=VERSION,
            token=token,
            sequence=self._sequence,
            time=time.time(),
            cluster=cluster.name,
            scheduler=cluster.scheduler,
            user=user_name(os.getuid()),
            host=this_host(),
            pid=os.getpid(),
            action=action.name,
            products=action.product_paths,
            request=kind.request,
            tasks={task.index: task.job.directories for task in batch.tasks},
            each_directory=command_of(action).each_directory,
            whole=action.group.submit_whole,
            array=batch.array,
            repeats=on_slurm and "array" in given,
            in_steps=kind.launch.through_srun,
            attempts={name: n for task in batch.tasks for name, n in task.job.attempts.items()},
            after=sorted({p.submission.token for task in batch.tasks for p in task.parents}),
            name=envelope.name,
            log=os.path.join(workdir, envelope.log) if has_log else None,
            error_log=os.path.join(workdir, error_log) if error_log else None,
            slurm_cluster=self.context.slurm.remote(target) if on_slurm and not dry_run else None,
            job=None if on_slurm else f"local{self._sequence}",
            notes=True,
            root=self.plan.workflow.root,
            command=command_checksum(action),
        )
        return Draft(batch, Ticket(submission, envelope, self._left_notes, dry_run))

    def script(self, draft: Draft) -> Script:
        return self.renderer.render(draft.batch, draft.ticket)

    def order(self, draft: Draft, script: Script) -> Order:
        options = options_in_header(script.header)
        return Order(script.text, draft.ticket.envelope.arguments, options, self.plan.workflow.root)

    def accepted(self, submission: Submission) -> None:
        if self._parents:
            self._parents.add(submission)

    def narrow_dependencies(self, batch: Batch, submission: Submission) -> None:
        """An array was queued to wait for every task's parents. Let each wait only for its own."""
        users = users_options(self.plan.cluster, batch.kind.action).get("dependency")
        own = {
            indexes: f"{users},{dependency}" if users else dependency
            for indexes, dependency in batch.own_dependencies(may_use_or=users is None).items()
        }
        if own:
            self.context.slurm.set_dependencies(str(submission.job), own, submission.slurm_cluster)

    def _array_limit(self, jobs: list[Job]) -> int:
        if self.plan.cluster.scheduler == "bash":
            return len(jobs)
        allowed = self.plan.options.arrays and arrays_allowed(self.plan.cluster, jobs[0].kind)
        return self.context.slurm.array_limit() if allowed and len(jobs) > 1 else 1
