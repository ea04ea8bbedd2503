"""Claims jobs to run on this machine, and gives back those that never start."""

import os
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import BinaryIO

from rowpy.planning.plan import Plan
from rowpy.run.attempts import listing_failures
from rowpy.schedulers.local.admission import packed_variables, share_of
from rowpy.schedulers.local.machine import this_machine
from rowpy.schedulers.local.reservations import Reservations
from rowpy.schedulers.local.shells import Shell, Shells
from rowpy.schedulers.logs import log_path
from rowpy.schedulers.slurm.identity import new_token
from rowpy.scripts.rendering import Renderer
from rowpy.state.status import State
from rowpy.submit.claim import claim
from rowpy.submit.dry_run import one_job_each
from rowpy.submit.orders import Draft
from rowpy.submit.receipt import Receipt
from rowpy.support import files
from rowpy.support.errors import Error, JobError
from rowpy.support.text import counted, some
from rowpy.tracking.context import Context
from rowpy.tracking.reading import observe


class LocalJobs:
    """Each Draft here holds one job. Leaving the block ends those that still run."""

    def __init__(self, context: Context, renderer: Renderer) -> None:
        self._context, self._renderer = context, renderer
        self.shells = Shells[Draft](context.workflow.root)
        self.reservations = Reservations(context)
        self._unstarted: dict[str, int] = {}

    def __enter__(self) -> "LocalJobs":
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.shells.__exit__(*error)
        finally:
            # A notebook's process lives on, so its death would not release these.
            with suppress(Error, OSError):
                self.reservations.remove_all()
                for token, count in self._unstarted.items():
                    if count:
                        self._context.ledger.void(token)
                observe(self._context)

    def claim(self, plan: Plan, receipt: Receipt, all_or_none: bool = False) -> list[Draft]:
        """The jobs that are now this process's to run, in the plan's order."""
        by_job: dict[int, Draft] = {}
        with claim(self._context, plan, self._renderer, all_or_none) as claimed:
            receipt.dropped = claimed.dropped
            for batch in claimed.batcher.batches(claimed.jobs):
                draft = claimed.batcher.draft(batch, new_token())
                self._unstarted[draft.submission.token] = len(batch.tasks)
                self._context.ledger.write(draft.submission)
                claimed.lock.confirm()
                claimed.batcher.accepted(draft.submission)
                by_job |= {id(one.batch.tasks[0].job): one for one in one_job_each(draft)}
        return [by_job[id(job)] for job in plan.jobs if id(job) in by_job]

    def open(self, draft: Draft, variables: Mapping[str, str]) -> Shell:
        """Get a job's shell ready. It does nothing until `start`."""
        log = log_path(draft.submission, draft.batch.tasks[0].index, None)
        script = self._renderer.render(draft.batch, draft.ticket)
        with self._open_log(log) if log else nullcontext() as output:
            return self.shells.open(script.text, output, variables)

    def _open_log(self, log: str) -> BinaryIO:
        path = os.path.join(self._context.workflow.root, log)
        if os.path.normpath(path).startswith(f"{self._context.workflow.state_folder}/"):
            files.make_folder(os.path.dirname(path))
            return files.open_shared(path, "ab")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, "ab")

    def start(self, draft: Draft, shell: Shell) -> None:
        self.shells.start(shell, draft)
        self._unstarted[draft.submission.token] -= 1

    def wait(self, seconds: float) -> list[tuple[Draft, int]]:
        """The jobs that have ended, with their exit codes."""
        ended = self.shells.wait(seconds)
        for draft, _ in ended:
            self.reservations.remove(draft.key)
        return ended

    def require_all_started(self, state: State) -> None:
        """For when no job is left. One that wrote no record would count as waiting for ever."""
        for job in state.activity.live_jobs:
            submission, index = job.facts.submission, job.result.index
            if submission.token in self._unstarted and job.result.started is None:
                raise JobError(
                    f"bash ended before it could start job {job.result.job} of "
                    f"'{submission.action}'. See {log_path(submission, index, None)}."
                )


def run_in_turn(
    context: Context, plan: Plan, renderer: Renderer, receipt: Receipt, all_or_none: bool
) -> None:
    """One job at a time, with its output on the terminal."""
    variables = {kind: packed_variables(kind) for kind in {job.kind for job in plan.jobs}}
    # Nothing tells such a job which GPUs are its own, so a `run` beside it must leave it all.
    gpus = list(this_machine(any(kind.request.gpus for kind in variables)).gpus.ids)
    shares = {s: share_of(s.request, gpus if s.request.gpus else []) for s in variables}
    failed: dict[str, str] = {}
    with LocalJobs(context, renderer) as local:
        drafts = local.claim(plan, receipt, all_or_none)
        shells = (local.open(draft, variables[draft.batch.kind]) for draft in drafts)
        shell = next(shells, None)
        for number, draft in enumerate(drafts, 1):
            assert shell
            task = draft.batch.tasks[0]
            what = f"{draft.submission.action} on {some(task.job.directories, 1)}"
            context.feedback.tell(f"[{number}/{len(drafts)}] {what}")
            local.reservations.add(draft.key, shares[draft.batch.kind])
            local.start(draft, shell)
            receipt.add(draft.submission, task.index)
            shell = next(shells, None)  # bash takes longer to open than a small job takes to run
            while not (ended := local.wait(0.1)):
                pass
            if ended[0][1]:
                failed[what] = draft.submission.action
                if not (plan.options.keep_going or plan.options.chain):
                    break
    if failed:
        unstarted = len(drafts) - len(receipt.jobs)
        rest = f" {counted(unstarted, 'job')} did not start." if unstarted else ""
        raise JobError(
            f"{counted(len(failed), 'job')} failed: {some(list(failed), 3)}.{rest} "
            f"See why with {listing_failures(next(iter(failed.values())))}."
        )
