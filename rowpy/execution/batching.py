"""Turns a plan's jobs into batches, each with its ledger entry and its script."""

import os
import time
from collections.abc import Container, Iterator
from itertools import groupby

from msgspec import Struct

from rowpy.config.commands import command_of
from rowpy.execution.context import Context
from rowpy.ledger.entries import VERSION, Submission
from rowpy.ledger.row_jobs import user_name
from rowpy.planning.batches import Batch, Parent, arrays_allowed, make_batches
from rowpy.planning.directives import options_in
from rowpy.planning.envelope import make_envelope
from rowpy.planning.jobs import Job
from rowpy.planning.plan import Plan
from rowpy.planning.user_options import users_options
from rowpy.schedulers import environment
from rowpy.schedulers.dependencies import set_dependencies
from rowpy.schedulers.slurm import Order
from rowpy.scripts.rendering import Renderer, Script
from rowpy.scripts.variables import Ticket
from rowpy.selection.status import Survey
from rowpy.support.processes import this_host
from rowpy.workspace.products import ProductFinder


class Draft(Struct, frozen=True):
    batch: Batch
    ticket: Ticket

    @property
    def submission(self) -> Submission:
        return self.ticket.submission


class Batcher:
    """A later step is batched only after the earlier ones were accepted, as it needs their ids."""

    def __init__(self, context: Context, plan: Plan, survey: Survey, renderer: Renderer) -> None:
        self.context, self.plan, self.renderer, self._survey = context, plan, renderer, survey
        self.orphans = 0
        """Chained jobs that were left out because an earlier step was."""
        self._sequence = survey.activity.sequence
        self._parents: dict[str, dict[str, Parent]] = {}
        self._completed: dict[str, set[str]] = {}
        for job in survey.activity.jobs if plan.manner.chain else ():
            if job.can_be_followed:
                holders = survey.holders(job.result.action)
                self._follow(job.evidence.submission, job.result.index, holders)

    def batches(self, jobs: list[Job]) -> Iterator[Batch]:
        for _, group in groupby(jobs, lambda job: id(job.shape.action)):
            wanted = list(group)
            ready = [job for job in wanted if self._is_provided_for(job)]
            self.orphans += len(wanted) - len(ready)
            if ready:
                yield from make_batches(ready, self._parents_of, self._array_limit(ready))

    def draft(self, batch: Batch, token: str, dry_run: bool = False) -> Draft:
        cluster, shape = self.plan.cluster, batch.shape
        action, on_slurm = shape.action, cluster.scheduler == "slurm"
        envelope, given = make_envelope(cluster, batch, token), users_options(cluster, action)
        target = given.get("clusters") or environment.default_target()
        # Slurm looks for the logs from the job's working directory.
        workdir = given.get("chdir", "") if on_slurm else ""
        has_log = on_slurm or self.plan.manner.local_logs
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
            request=shape.request,
            tasks={task.index: task.job.directories for task in batch.tasks},
            each_directory=command_of(action).each_directory,
            whole=action.group.submit_whole,
            array=batch.array,
            repeats=on_slurm and "array" in given,
            in_steps=shape.launch.through_srun,
            attempts={name: n for task in batch.tasks for name, n in task.job.attempts.items()},
            after=sorted({p.submission.token for task in batch.tasks for _, p in task.parents}),
            name=envelope.name,
            log=os.path.join(workdir, envelope.log) if has_log else None,
            error_log=os.path.join(workdir, error_log) if error_log else None,
            slurm_cluster=self.context.slurm.remote(target) if on_slurm and not dry_run else None,
            job=None if on_slurm else f"local{self._sequence}",
        )
        folder = None if dry_run else self.context.ledger.folder
        return Draft(batch, Ticket(submission, envelope, folder))

    def script(self, draft: Draft) -> Script:
        return self.renderer.render(draft.batch, draft.ticket)

    def order(self, draft: Draft, script: Script) -> Order:
        header = script.text.partition("\nrowpy_task=")[0].splitlines()
        options = options_in(line[7:] for line in header if line.startswith("#SBATCH"))
        return Order(script.text, draft.ticket.envelope.arguments, options, self.plan.workflow.root)

    def accepted(self, submission: Submission) -> None:
        for index in submission.tasks if self.plan.manner.chain else ():
            self._follow(submission, index, None)

    def narrow_dependencies(self, batch: Batch, submission: Submission) -> None:
        """An array was queued to wait for every task's parents. Let each wait only for its own."""
        users = users_options(self.plan.cluster, batch.shape.action).get("dependency")
        own = {
            indexes: f"{users},{dependency}" if users else dependency
            for indexes, dependency in batch.own_dependencies(may_use_or=users is None).items()
        }
        if own:
            set_dependencies(str(submission.job), own, submission.slurm_cluster)

    def _follow(self, submission: Submission, index: int, held: Container[str] | None) -> None:
        parents = self._parents.setdefault(submission.action, {})
        for item, name in enumerate(submission.tasks[index]):
            if held is None or name in held:
                parents[name] = Parent(submission, index, item, self._is_leftover(submission, name))

    def _is_leftover(self, submission: Submission, name: str) -> bool:
        """Whether a failed attempt has left all the products in this directory."""
        if submission.each_directory or name not in submission.attempts:
            return False
        folder = self.plan.workflow.workspace_folder
        return ProductFinder(folder, submission.products).has_all(name)

    def _parents_of(self, job: Job) -> list[tuple[int, Parent]]:
        known = [self._parents[p] for p in job.shape.action.previous_actions if p in self._parents]
        return [
            (position, parents[name])
            for parents in known
            for position, name in enumerate(job.directories)
            if name in parents
        ]

    def _is_provided_for(self, job: Job) -> bool:
        for previous in job.shape.action.previous_actions if self.plan.manner.chain else ():
            if previous not in self._completed:
                rows = self._survey.completed(previous)
                self._completed[previous] = set(self._survey.names_of(rows))
            coming, completed = self._parents.get(previous, {}), self._completed[previous]
            if not all(name in coming or name in completed for name in job.directories):
                return False
        return True

    def _array_limit(self, jobs: list[Job]) -> int:
        if self.plan.cluster.scheduler == "bash":
            return len(jobs)
        allowed = self.plan.manner.arrays and arrays_allowed(self.plan.cluster, jobs[0].shape)
        return self.context.slurm.array_limit() if allowed and len(jobs) > 1 else 1
