"""`rowpy submit`."""

import gc
import sys
from itertools import groupby

import click

from rowpy.cli import options
from rowpy.cli.plan_view import is_approved, show_plan, show_warnings
from rowpy.cli.terminal import print_json, print_text, terminal
from rowpy.planning.plan import Plan, PlanOptions, is_within, require_within
from rowpy.reports.plans import Check, check_of, planned_job
from rowpy.submit.dry_run import check_scripts, scripts_of
from rowpy.submit.estimates import estimates
from rowpy.submit.login_node import UNKNOWN_LOGIN_NODE, is_unknown_login_node
from rowpy.submit.propose import propose, require_readable_queue
from rowpy.submit.receipt import Receipt
from rowpy.support.errors import PlanError
from rowpy.support.text import counted
from rowpy.tracking.context import Context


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
    how = PlanOptions(chain, keep_going, arrays=not no_array, local_logs=as_json)
    plan = propose(context, scope, actions, how, limit, skip_failed)
    if not dry_run:
        require_readable_queue(plan.state)
    if plan.jobs and not dry_run:
        _submit(context, plan, check, budget, yes, as_json)
    else:
        checks = []
        if plan.jobs:
            checks = _dry_run(context, plan, check, budget, with_scripts=not as_json)
        else:
            show_warnings(plan)
            terminal.warn("There are no eligible jobs to submit.")
        if as_json:
            _print_data(plan, checks, Receipt())
    if plan.left_out and not chain:
        raise PlanError(f"The plan leaves out {counted(len(plan.left_out), 'partial group')}.")


def _dry_run(
    context: Context, plan: Plan, check: bool, budget: float | None, with_scripts: bool
) -> list[Check]:
    renderer = check_scripts(context, plan)
    if is_unknown_login_node(context):
        plan.warnings.append(UNKNOWN_LOGIN_NODE)
    checks = _checks(context, plan) if check else []
    if with_scripts and (budget is None or is_within(budget, plan.jobs)):
        for script in scripts_of(context, plan, renderer):
            print_text(script)
        sys.stdout.flush()
    show_plan(plan, checks)  # after the scripts, which would push it off the screen
    if budget is not None:
        require_within(budget, plan.jobs, plan.cluster)
    return checks


def _submit(
    context: Context, plan: Plan, check: bool, budget: float | None, yes: bool, as_json: bool
) -> None:
    from rowpy.submit.carry_out import carry_out, prepare

    renderer, receipt = prepare(context, plan), Receipt()
    checks = _checks(context, plan) if check else []
    show_plan(plan, checks)
    if budget is not None:
        require_within(budget, plan.jobs, plan.cluster)
    if any(each.objection for each in checks):
        raise PlanError("Slurm objects to part of the plan, so nothing was submitted.")
    try:
        if is_approved(yes, "Submit?"):
            gc.enable()
            carry_out(context, plan, renderer, receipt, all_or_none=False)
    finally:  # some jobs may have gone out before an error
        _describe(receipt, plan)
        if as_json:
            _print_data(plan, checks, receipt)


def _checks(context: Context, plan: Plan) -> list[Check]:
    if plan.cluster.scheduler != "slurm":
        plan.warnings.append(f"--check does nothing on '{plan.cluster.name}', which has no Slurm.")
    return [check_of(estimate) for estimate in estimates(context, plan)]


def _describe(receipt: Receipt, plan: Plan) -> None:
    batches = groupby(receipt.jobs, lambda job: (job.action, job.id.partition("_")[0]))
    for (action, number), jobs in batches if plan.cluster.scheduler == "slurm" else ():
        ids = [job.id for job in jobs]
        if ids[1:]:
            terminal.tell(f"Submitted {len(ids):,} jobs of '{action}' as array {number}.")
        else:
            terminal.tell(f"Submitted job {ids[0]} of '{action}'.")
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


def _print_data(plan: Plan, checks: list[Check], receipt: Receipt) -> None:
    data = {
        "cluster": plan.cluster.name,
        "jobs": [planned_job(job) for job in plan.jobs],
        "maximum_cost": plan.maximum_cost,
        "price_unit": plan.cluster.price_unit,
        "warnings": plan.warnings,
        "left_out": plan.left_out,
        "checks": checks,
        "submitted": receipt.jobs,
        "dropped": receipt.dropped,
        "remaining": receipt.remaining,
    }
    print_json(data)
