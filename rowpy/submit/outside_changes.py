"""Allows for what a template or an SBATCH_ variable does to the jobs of a plan."""

import os
from collections.abc import Iterator

from msgspec import structs

from rowpy.planning.directives import options_in
from rowpy.planning.jobs import JobKind
from rowpy.planning.plan import Plan
from rowpy.planning.prices import CHANGES_THE_COST
from rowpy.schedulers.slurm import environment
from rowpy.scripts.rendering import Renderer, own_templates
from rowpy.submit.dry_run import samples
from rowpy.submit.orders import Batcher
from rowpy.tracking.context import Context

_TRACKED = {"dependency", "error", "output", "job-name", "open-mode"}


def with_outside_changes(context: Context, plan: Plan) -> Plan:
    """A job that is not the one that was priced has no known cost."""
    unpriced: dict[JobKind, JobKind] = {}
    warnings = list(plan.warnings)
    for kind, warning, changes_cost in (*_by_templates(context, plan), *_by_variables(plan)):
        warnings.append(warning)
        if changes_cost:
            request = structs.replace(kind.request, price_per_hour=None)
            unpriced[kind] = structs.replace(kind, request=request, maximum_cost=None)
    jobs = plan.jobs
    if unpriced:
        jobs = [structs.replace(job, kind=unpriced.get(job.kind, job.kind)) for job in jobs]
    return structs.replace(plan, jobs=jobs, warnings=list(dict.fromkeys(warnings)))


def _by_templates(context: Context, plan: Plan) -> Iterator[tuple[JobKind, str, bool]]:
    if not (plan.jobs and (paths := own_templates(plan))):
        return
    batcher = Batcher(context, plan, plan.state, Renderer(plan))
    for draft in samples(batcher):
        kind, changed = draft.batch.kind, batcher.script(draft).changed
        if shown := sorted(changed & {*CHANGES_THE_COST, *_TRACKED, *options_in(kind.options)}):
            changes_cost = not CHANGES_THE_COST.isdisjoint(changed)
            effect = "the cost is unknown" if changes_cost else "jobs may differ from the plan"
            warning = (
                f"{' or '.join(paths)} drops or changes {', '.join(f'--{o}' for o in shown)}, so "
                f"{effect}. Keep {{{{ super() }}}} in the block 'directives', and set such options "
                "in workflow.toml."
            )
            yield kind, warning, changes_cost


def _by_variables(plan: Plan) -> Iterator[tuple[JobKind, str, bool]]:
    if environment.ENLARGING.isdisjoint(os.environ):
        return
    for kind in dict.fromkeys(job.kind for job in plan.jobs):
        passed_on = environment.for_sbatch(options_in(kind.options))
        if (
            obeyed := environment.ENLARGING.intersection(passed_on)
        ) and kind.maximum_cost is not None:
            warning = (
                f"The cost of '{kind.action.name}' is unknown, because the variable "
                f"{min(obeyed)} changes what its jobs get."
            )
            yield kind, warning, True
