"""Makes a plan for the project as it is now, and checks all that can be checked for free."""

import os
from collections.abc import Iterator

from msgspec import structs

from rowpy.config.actions import Action
from rowpy.config.commands import parse_command
from rowpy.config.launchers import launchers_on
from rowpy.execution.context import Context
from rowpy.execution.surveying import Scope, survey
from rowpy.planning.directives import options_in
from rowpy.planning.jobs import Shape
from rowpy.planning.plan import Manner, Plan, make_plan
from rowpy.schedulers import environment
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
    return _without_doubtful_costs(plan) if environment.ENLARGING.intersection(os.environ) else plan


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


def _without_doubtful_costs(plan: Plan) -> Plan:
    shapes: dict[Shape, Shape] = {}
    warnings = list(plan.warnings)
    for shape in dict.fromkeys(job.shape for job in plan.jobs):
        obeyed = environment.ENLARGING.intersection(
            environment.for_sbatch(options_in(shape.options))
        )
        if obeyed and shape.maximum_cost is not None:
            request = structs.replace(shape.request, price_per_hour=None)
            shapes[shape] = structs.replace(shape, request=request, maximum_cost=None)
            warnings.append(
                f"The cost of '{shape.action.name}' is unknown, because the variable "
                f"{min(obeyed)} changes what its jobs get."
            )
    jobs = [structs.replace(job, shape=shapes.get(job.shape, job.shape)) for job in plan.jobs]
    return structs.replace(plan, jobs=jobs, warnings=list(dict.fromkeys(warnings)))
