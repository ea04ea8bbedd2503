"""Makes a plan for the project as it is now, and checks all that can be checked for free."""

from collections.abc import Iterator

from rowpy.config.actions import Action
from rowpy.config.commands import parse_command
from rowpy.config.launchers import launchers_on
from rowpy.execution.context import Context
from rowpy.execution.outside_changes import with_outside_changes
from rowpy.execution.surveying import Scope, survey
from rowpy.planning.plan import Manner, Plan, make_plan
from rowpy.selection.choice import Choice, chained_groups, eligible_groups
from rowpy.selection.gaps import find_gaps
from rowpy.selection.status import Survey
from rowpy.support.errors import QueueError


def propose(
    context: Context,
    scope: Scope,
    actions: list[Action],
    manner: Manner,
    limit: int | None = None,
    skip_failed: bool = False,
) -> Plan:
    found = survey_for(context, scope, actions)
    left_out: list[str] = []
    choose = chained_groups if manner.chain else eligible_groups
    plan = plan_of(context, found, manner, choose(found, actions, skip_failed, left_out), limit)
    plan.left_out.extend(left_out)
    plan.warnings.extend(gap.describe(found) for gap in find_gaps(found, actions))
    found.index.memo.save()
    return plan


def survey_for(context: Context, scope: Scope, actions: list[Action], warn: bool = True) -> Survey:
    whole = any(action.group.submit_whole for action in actions)
    return survey(context, scope, command_pointers(actions), whole_workspace=whole, warn=warn)


def plan_of(
    context: Context,
    found: Survey,
    manner: Manner,
    choices: Iterator[Choice],
    limit: int | None = None,
) -> Plan:
    cluster = context.cluster
    plan = make_plan(found, cluster, launchers_on(cluster.name), manner, choices, limit)
    return with_outside_changes(context, plan) if cluster.scheduler == "slurm" else plan


def command_pointers(actions: list[Action]) -> Iterator[str]:
    for action in actions:
        try:
            yield from parse_command(action.command).pointers
        except ValueError:
            continue  # reported if the action turns out to have a job


def require_readable_queue(found: Survey) -> None:
    if found.activity.queue_error:
        raise QueueError(
            f"{found.activity.queue_error}\nNothing was submitted: without the queue, rowpy cannot "
            "tell what is already there. Try again later."
        )
