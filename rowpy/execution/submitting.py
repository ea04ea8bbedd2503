"""Carries out a plan on the project's cluster."""

from rowpy.config.launchers import launchers_on
from rowpy.config.workflow import load_workflow
from rowpy.execution.context import Context
from rowpy.execution.local_jobs import run_in_turn
from rowpy.execution.proposing import refuse_unknown_login_node, require_readable_queue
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


def carry_out(context: Context, plan: Plan, renderer: Renderer, all_or_none: bool) -> Receipt:
    receipt = Receipt()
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
    return receipt
