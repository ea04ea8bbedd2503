"""Carries out a plan on the project's cluster."""

from rowpy.config.launchers import launchers_on
from rowpy.config.workflow import load_workflow
from rowpy.planning.plan import Plan
from rowpy.scripts.rendering import Renderer
from rowpy.submit.dry_run import check_scripts
from rowpy.submit.local_jobs import run_in_turn
from rowpy.submit.login_node import refuse_unknown_login_node
from rowpy.submit.propose import require_readable_queue
from rowpy.submit.receipt import Receipt
from rowpy.submit.send import submit_to_slurm
from rowpy.support.errors import StalePlanError
from rowpy.tracking.context import Context

SWEEP_SECONDS = 1


def prepare(context: Context, plan: Plan) -> Renderer:
    """Everything that could refuse the plan, so that it can happen before the user is asked."""
    require_readable_queue(plan.state)
    if plan.jobs:
        refuse_unknown_login_node(context)
    return check_scripts(context, plan)


def carry_out(
    context: Context, plan: Plan, renderer: Renderer, receipt: Receipt, all_or_none: bool
) -> None:
    """`receipt` is filled as jobs go out, so it is right after an error too."""
    now = (load_workflow(context.workflow.root), context.cluster, launchers_on(plan.cluster.name))
    if now != (plan.workflow, plan.cluster, plan.launchers):
        raise StalePlanError(
            "workflow.toml, the cluster or the launchers changed after the plan was made. "
            "Nothing was submitted."
        )
    if plan.jobs:
        send = submit_to_slurm if plan.cluster.scheduler == "slurm" else run_in_turn
        send(context, plan, renderer, receipt, all_or_none)
        context.ledger.sweep(SWEEP_SECONDS)
