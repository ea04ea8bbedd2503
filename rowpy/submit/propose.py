"""Makes a plan for the project as it is now, and checks all that can be checked for free."""

from collections.abc import Iterator

from rowpy.config.actions import Action
from rowpy.config.commands import parse_command
from rowpy.config.launchers import launchers_on
from rowpy.planning.plan import Plan, PlanOptions, make_plan
from rowpy.state.choice import Choice, chained_groups, eligible_groups
from rowpy.state.gaps import find_gaps
from rowpy.state.status import State
from rowpy.submit.outside_changes import with_outside_changes
from rowpy.support.errors import QueueError
from rowpy.tracking.context import Context
from rowpy.tracking.reading import Scope, read_state


def propose(
    context: Context,
    scope: Scope,
    actions: list[Action],
    options: PlanOptions,
    limit: int | None = None,
    skip_failed: bool = False,
) -> Plan:
    found = state_for(context, scope, actions)
    left_out: list[str] = []
    choose = chained_groups if options.chain else eligible_groups
    plan = plan_of(context, found, options, choose(found, actions, skip_failed, left_out), limit)
    plan.left_out.extend(left_out)
    plan.warnings.extend(gap.describe(found) for gap in find_gaps(found, actions))
    found.index.memo.save()
    return plan


def state_for(context: Context, scope: Scope, actions: list[Action], warn: bool = True) -> State:
    whole = any(action.group.submit_whole for action in actions)
    return read_state(context, scope, command_pointers(actions), whole_workspace=whole, warn=warn)


def plan_of(
    context: Context,
    found: State,
    options: PlanOptions,
    choices: Iterator[Choice],
    limit: int | None = None,
) -> Plan:
    cluster = context.cluster
    plan = make_plan(found, cluster, launchers_on(cluster.name), options, choices, limit)
    return with_outside_changes(context, plan) if cluster.scheduler == "slurm" else plan


def command_pointers(actions: list[Action]) -> Iterator[str]:
    for action in actions:
        try:
            yield from parse_command(action.command).pointers
        except ValueError:
            continue  # reported if the action turns out to have a job


def require_readable_queue(found: State) -> None:
    if found.activity.queue_error:
        raise QueueError(
            f"{found.activity.queue_error}\nNothing was submitted: without the queue, rowpy cannot "
            "tell what is already there. Try again later."
        )
