"""Checks what hand-written options, SBATCH_ variables and templates do to a plan's jobs."""

import os
import re

from rowpy.planning.plan import Plan
from rowpy.schedulers.base import Header, Order
from rowpy.schedulers.slurm import environment
from rowpy.schedulers.slurm.directives import options_in
from rowpy.schedulers.slurm.options import resource_directives
from rowpy.schedulers.slurm.own_options import CHANGES_THE_COST, refuse_own_array
from rowpy.schedulers.slurm.steps import check_packing, users_signal
from rowpy.support.errors import ConfigError


def review(plan: Plan) -> Plan:
    cluster, warnings, unpriced = plan.cluster, list[str](), []
    for kind in plan.kinds:
        action = kind.action
        if action.group.parallel:
            check_packing(cluster, action)
        users_signal(cluster, action)
        refuse_own_array(cluster, action)
        warnings += (
            f"Slurm takes '{line[:80]}' in custom of '{action.name}' for a comment. "
            "Leave out #SBATCH, which rowpy adds."
            for line in action.options_on(cluster.name).custom
            if line.lstrip().startswith("#SBATCH")
        )
        if kind.maximum_cost is not None and environment.ENLARGING.intersection(os.environ):
            passed_on = environment.for_sbatch(resource_directives(cluster, kind).options)
            if obeyed := environment.ENLARGING.intersection(passed_on):
                unpriced.append(kind)
                warnings.append(
                    f"The cost of '{action.name}' is unknown, because the variable "
                    f"{min(obeyed)} changes what its jobs get."
                )
    return plan.amended(warnings, unpriced)


def read_header(order: Order, header: str, path: str) -> Header:
    header = re.sub(r"(?m)^[ \t]+(?=#SBATCH)", "", header)  # indented, it is a mere comment
    command = re.search(r"(?m)^[ \t]*([^#\s].*)", header)
    if command and "\n#SBATCH" in header[command.end() :]:
        raise ConfigError(
            f"{path}: Slurm would ignore the #SBATCH lines after '{command[1]}'. "
            "Move commands from the block 'directives' to 'setup'."
        )
    try:
        given = options_in(re.findall(r"(?m)^#SBATCH(.*)", header))
    except ValueError as error:
        raise ConfigError(f"{path}: the #SBATCH line {error}.") from None
    planned = order.options
    changed = {name for name in {*planned, *given} if given.get(name) != planned.get(name)}
    if "array" in changed:
        raise ConfigError(f"{path}: --array in a template would run the same work several times.")
    if not (shown := sorted(changed & {*CHANGES_THE_COST, *planned, "dependency", "error"})):
        return Header(header, given)
    changes_cost = not CHANGES_THE_COST.isdisjoint(changed)
    warning = (
        f"{path} drops or changes {', '.join(f'--{name}' for name in shown)}, so "
        f"{'the cost is unknown' if changes_cost else 'jobs may differ from the plan'}. Keep "
        "{{ super() }} in the block 'directives', and set such options in workflow.toml."
    )
    return Header(header, given, warning, changes_cost, "time" in changed)
