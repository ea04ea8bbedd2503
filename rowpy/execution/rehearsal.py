"""What a plan would send, without sending it: dry runs, syntax checks and Slurm's estimates."""

import os
import re
import time
from collections.abc import Iterator

from msgspec import Struct, structs

from rowpy.execution.batching import Batcher, Draft
from rowpy.execution.context import Context
from rowpy.planning.batches import Batch, Task
from rowpy.planning.jobs import Shape
from rowpy.planning.plan import Plan
from rowpy.schedulers import replies
from rowpy.schedulers.bash import syntax_error
from rowpy.schedulers.logs import log_path
from rowpy.scripts.rendering import Renderer
from rowpy.support.errors import PlanError

CHECK_SECONDS = 10


class Estimate(Struct, frozen=True):
    """Slurm's answer for one kind of job."""

    shape: Shape
    start: int | None = None
    objection: str | None = None
    answered: bool = True


def scripts_of(context: Context, plan: Plan, renderer: Renderer) -> Iterator[str]:
    batcher = Batcher(context, plan, plan.survey, renderer)
    for number, batch in enumerate(batcher.batches(plan.jobs), 1):
        draft = batcher.draft(batch, f"rp{number:010}", dry_run=True)
        batcher.accepted(structs.replace(draft.submission, job=f"JOB{number}"))
        for part in [draft] if plan.cluster.scheduler == "slurm" else one_job_each(draft):
            script = batcher.script(part)
            yield script.text
            if script.table:
                commented = re.sub(r"(?m)^(?=.)", "# ", script.table)
                yield f"# Its table, which goes in a file beside it:\n{commented}"


def one_job_each(draft: Draft) -> Iterator[Draft]:
    for task in draft.batch.tasks:
        yield Draft(structs.replace(draft.batch, tasks=[task]), draft.ticket)


def vet(context: Context, plan: Plan) -> Renderer:
    """Render and parse one script of each action, so that no mistake waits for its turn."""
    renderer = Renderer(plan)
    batcher = Batcher(context, plan, plan.survey, renderer)
    for draft in {id(d.batch.shape.action): d for d in _samples(batcher)}.values():
        script = batcher.script(draft)
        name = draft.batch.shape.action.name
        if complaint := syntax_error(script.text):
            # Line numbers are those of the script, which the user has not seen.
            cause = re.sub(r"(?m)^\S*bash: (line \d+: )?", "  ", complaint)
            raise PlanError(
                f"The command, setup or template of '{name}' is not valid bash:\n{cause}"
            )
        try:
            batcher.order(draft, script)
        except ValueError as error:
            raise PlanError(f"The script of '{name}' has an #SBATCH line, {error}.") from None
        _require_log_folder(plan, draft)
    return renderer


def estimates(context: Context, plan: Plan) -> list[Estimate]:
    if plan.cluster.scheduler != "slurm":
        return []
    batcher = Batcher(context, plan, plan.survey, Renderer(plan))
    deadline = time.monotonic() + CHECK_SECONDS
    return [_estimate(batcher, draft, deadline) for draft in _samples(batcher)]


def _estimate(batcher: Batcher, draft: Draft, deadline: float) -> Estimate:
    shape, left = draft.batch.shape, deadline - time.monotonic()
    if left <= 0:
        return Estimate(shape, answered=False)
    reply = batcher.context.slurm.test(batcher.order(draft, batcher.script(draft)), left)
    if reply.code is None:
        return Estimate(shape, answered=False)
    if reply.code:
        # A site's wrapper may give its reason on stdout.
        reason = reply.err or reply.out.strip() or f"exit code {reply.code}"
        return Estimate(shape, objection=_without_values(reason))
    return Estimate(shape, start=replies.parse_estimate(reply.err))


def log_folders(root: str, draft: Draft) -> list[str]:
    """The folders to make. Slurm 22.05 makes none, and a job with no folder dies with no log."""
    submission, folders = draft.submission, []
    for pattern in filter(None, [submission.log, submission.error_log]):
        folder = os.path.dirname(pattern)
        while (path := log_path(submission, 0, None, folder or ".")) is None or "%a" in folder:
            folder = os.path.dirname(folder)
        folders.append(os.path.join(root, path))
    return folders


def _without_values(message: str) -> str:
    """sbatch quotes the options that it rejects, and some come from the user's variables."""
    for name, value in os.environ.items():
        if name.startswith("SBATCH_") and len(value) > 3:
            message = message.replace(value, f"${name}")
    return message


def _require_log_folder(plan: Plan, draft: Draft) -> None:
    for folder in log_folders(plan.workflow.root, draft):
        nearest = folder
        while not os.path.lexists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.path.isdir(nearest):
            raise PlanError(
                f"The logs of '{draft.submission.action}' cannot go in {folder}, because {nearest} "
                "is not a folder. Change output_file_path."
            )


def _samples(batcher: Batcher) -> Iterator[Draft]:
    """One job of each kind, alone and waiting for nothing."""
    firsts = {job.shape: job for job in reversed(batcher.plan.jobs)}
    for shape in dict.fromkeys(job.shape for job in batcher.plan.jobs):
        batch = Batch(shape, [Task(0, firsts[shape], [])], array=False)
        yield batcher.draft(batch, "rp0000000000", dry_run=True)
