"""What a plan would send, without sending it: dry runs and checks of the scripts."""

import os
import re
from collections.abc import Iterator

from msgspec import structs

from rowpy.planning.batches import Batch, Task
from rowpy.planning.plan import Plan
from rowpy.schedulers.local.shells import syntax_error
from rowpy.schedulers.logs import log_path
from rowpy.scripts.rendering import Renderer
from rowpy.submit.orders import Batcher, Draft
from rowpy.support.errors import PlanError
from rowpy.tracking.context import Context


def scripts_of(context: Context, plan: Plan, renderer: Renderer) -> Iterator[str]:
    batcher = Batcher(context, plan, plan.state, renderer)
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


def check_scripts(context: Context, plan: Plan) -> Renderer:
    """Render and parse one script of each action, so that no mistake waits for its turn."""
    renderer = Renderer(plan)
    batcher = Batcher(context, plan, plan.state, renderer)
    for draft in {id(d.batch.kind.action): d for d in samples(batcher)}.values():
        script = batcher.script(draft)
        name = draft.batch.kind.action.name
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


def log_folders(root: str, draft: Draft) -> list[str]:
    """The folders to make. Slurm 22.05 makes none, and a job with no folder dies with no log."""
    submission, folders = draft.submission, []
    for pattern in filter(None, [submission.log, submission.error_log]):
        folder = os.path.dirname(pattern)
        while (path := log_path(submission, 0, None, folder or ".")) is None or "%a" in folder:
            folder = os.path.dirname(folder)
        folders.append(os.path.join(root, path))
    return folders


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


def samples(batcher: Batcher) -> Iterator[Draft]:
    """One job of each kind, alone and waiting for nothing."""
    firsts = {job.kind: job for job in reversed(batcher.plan.jobs)}
    for kind in dict.fromkeys(job.kind for job in batcher.plan.jobs):
        batch = Batch(kind, [Task(0, firsts[kind], [])], array=False)
        yield batcher.draft(batch, "rp0000000000", dry_run=True)
