"""`rowpy submit`."""

import gc
from itertools import groupby

import click

from rowpy.cli import options
from rowpy.cli.plan_view import is_approved, show_plan
from rowpy.cli.terminal import print_json, print_text, terminal
from rowpy.execution.proposing import propose, require_readable_queue
from rowpy.execution.receipt import Receipt
from rowpy.execution.rehearsal import estimates, scripts_of, vet
from rowpy.planning.plan import Manner, Plan, require_within
from rowpy.reports.plans import Check, check_of, planned_job
from rowpy.support.errors import PlanError
from rowpy.support.text import counted


@click.command("submit", epilog="Example: rowpy submit -a simulate -n 10 --budget 500")
@options.directories
@options.pattern
@click.option("-n", "limit", type=click.IntRange(min=0), metavar="N", help="Submit at most N jobs.")
@click.option("--dry-run", is_flag=True, help="Print the scripts, and submit nothing.")
@click.option(
    "--chain", is_flag=True, help="Also submit the waiting steps, to start when they are ready."
)
@click.option("--keep-going", is_flag=True, help="After a failure, go on to the next directory.")
@click.option(
    "--skip-failed", is_flag=True, help="Leave out the directories that are marked failed."
)
@click.option(
    "--check", is_flag=True, help="Ask Slurm whether and when each kind of job would start."
)
@options.budget("Refuse a plan that could cost more, or whose cost is unknown.")
@options.no_array
@options.yes
@options.as_json
def command(
    directories: tuple[str, ...],
    where: tuple[str, ...],
    pattern: str | None,
    limit: int | None,
    dry_run: bool,
    chain: bool,
    keep_going: bool,
    skip_failed: bool,
    check: bool,
    budget: float | None,
    no_array: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Submit the groups that are eligible now, one job for each."""
    context = options.open_project()
    scope, actions = options.scope_of(directories, where), context.actions(pattern)
    manner = Manner(chain, keep_going, arrays=not no_array, local_logs=as_json)
    plan = propose(context, scope, actions, manner, limit, skip_failed)
    checks, receipt = [], None
    if not dry_run:
        require_readable_queue(plan.survey)
    if plan.jobs:
        if dry_run:
            renderer = vet(context, plan)
        else:
            from rowpy.execution.submitting import carry_out, prepare

            renderer = prepare(context, plan)
        checks = [check_of(estimate) for estimate in estimates(context, plan)] if check else []
        show_plan(plan, checks)
        if budget is not None:
            require_within(budget, plan.jobs, plan.cluster)
        if dry_run:
            for script in () if as_json else scripts_of(context, plan, renderer):
                print_text(script)
        elif any(each.objection for each in checks):
            raise PlanError("Slurm objects to part of the plan, so nothing was submitted.")
        elif is_approved(yes, "Submit?"):
            gc.enable()
            receipt = carry_out(context, plan, renderer, all_or_none=False)
            _describe(receipt, plan)
    else:
        for warning in [*plan.warnings, "There are no eligible jobs to submit."]:
            terminal.warn(warning)
    if as_json:
        print_json(_as_data(plan, checks, receipt or Receipt()))


def _describe(receipt: Receipt, plan: Plan) -> None:
    batches = groupby(receipt.jobs, lambda job: (job.action, job.id.partition("_")[0]))
    for (action, number), jobs in batches if plan.cluster.scheduler == "slurm" else ():
        ids = [job.id for job in jobs]
        what = (
            f"{counted(len(ids), 'job')} of '{action}' as array {number}"
            if ids[1:]
            else f"job {ids[0]} of '{action}'"
        )
        terminal.tell(f"Submitted {what}.")
    if receipt.dropped:
        terminal.warn(
            f"Left out {counted(receipt.dropped, 'job')} that changed, or that another rowpy "
            "submitted, after the plan was made."
        )
    if receipt.remaining:
        verb = "remains" if receipt.remaining == 1 else "remain"
        terminal.warn(
            f"{counted(receipt.remaining, 'job')} {verb}, "
            f"because the site's limit on queued jobs is reached ({receipt.limit}). "
            "Submit again later, or let `rowpy run` do it."
        )


def _as_data(plan: Plan, checks: list[Check], receipt: Receipt) -> dict[str, object]:
    return {
        "cluster": plan.cluster.name,
        "jobs": [planned_job(job) for job in plan.jobs],
        "maximum_cost": plan.maximum_cost,
        "price_unit": plan.cluster.price_unit,
        "warnings": plan.warnings,
        "checks": checks,
        "submitted": receipt.jobs,
        "dropped": receipt.dropped,
        "remaining": receipt.remaining,
    }
