"""Carries out a plan on the project's cluster."""

from rowpy.config.launchers import launchers_on
from rowpy.config.workflow import load_workflow
from rowpy.execution.context import Context
from rowpy.execution.local_jobs import run_in_turn
from rowpy.execution.login_node import refuse_unknown_login_node
from rowpy.execution.proposing import require_readable_queue
from rowpy.execution.receipt import Receipt
from rowpy.execution.rehearsal import vet
from rowpy.execution.slurm_submission import submit_to_slurm
from rowpy.planning.plan import Plan
from rowpy.scripts.rendering import Renderer
from rowpy.support.errors import StalePlanError

SWEEP_SECONDS = 1


def prepare(context: Context, plan: Plan) -> Renderer:
    """Everything that could refuse the plan, so that it can happen before the user is asked."""
    require_readable_queue(plan.survey)
    if plan.jobs:
        refuse_unknown_login_node(context)
    return vet(context, plan)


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
