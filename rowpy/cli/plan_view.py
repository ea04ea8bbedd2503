"""Shows a plan before the question. The ceiling comes last, so that a short terminal keeps it."""

import sys
import time

from rowpy.cli.tables import Column, table
from rowpy.cli.terminal import terminal
from rowpy.planning.plan import Plan, priced
from rowpy.reports.plans import Check, ceiling_line, kinds_of_job, resources_line

MOST_KINDS = 30


def show_plan(plan: Plan, checks: list[Check]) -> None:
    here = " (jobs run on this machine)" if plan.cluster.scheduler == "bash" else ""
    terminal.tell(f"Cluster: {plan.cluster.name}{here}")
    every_kind = kinds_of_job(plan)
    kinds = every_kind[:MOST_KINDS]
    columns = [
        Column("Action", [shape.action.name for shape, _, _ in kinds]),
        Column("Jobs", [f"{jobs:,}" for _, jobs, _ in kinds], right=True),
        Column("Directories", [f"{count:,}" for _, _, count in kinds], right=True),
        Column("Partition", [shape.request.partition or "" for shape, _, _ in kinds]),
        Column("Each job", [resources_line(shape) for shape, _, _ in kinds]),
        Column(
            "At most",
            [
                "" if s.maximum_cost is None else priced(s.maximum_cost * n, plan.cluster)
                for s, n, _ in kinds
            ],
            right=True,
        ),
    ]
    lines = table([column for column in columns if any(column.cells)])
    if len(every_kind) > MOST_KINDS:
        lines.append(
            f"... and {len(every_kind) - MOST_KINDS:,} more kinds of job. --json lists every job."
        )
    terminal.tell("\n".join(lines))
    for check in checks:
        say = terminal.warn if check.objection else terminal.tell
        say(f"{check.action} ({check.resources}): {_answer(check)}")
    for warning in plan.warnings:
        terminal.warn(warning)
    terminal.tell(ceiling_line(plan))


def is_approved(yes: bool, question: str) -> bool:
    if yes or not sys.stdout.isatty() or terminal.confirm(question):
        return True
    terminal.tell("Nothing was submitted.")
    return False


def _answer(check: Check) -> str:
    if check.objection:
        return f"Slurm objects: {check.objection}"
    if not check.answered:
        return "Slurm gave no answer in time."
    if check.start is None:
        return "Slurm would accept it."
    return time.strftime("Slurm estimates a start at %Y-%m-%d %H:%M.", time.localtime(check.start))
