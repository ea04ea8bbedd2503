"""`run` on Slurm: poll, and submit what has become ready."""

import time
from itertools import accumulate

from msgspec import structs

from rowpy.execution.receipt import Receipt
from rowpy.execution.rounds import Rounds
from rowpy.execution.slurm_submission import OutcomeError, submit_to_slurm
from rowpy.execution.tally import RunSummary
from rowpy.planning.plan import Plan, priced, require_known_cost, total_cost
from rowpy.scripts.rendering import Renderer
from rowpy.support.errors import QueueError
from rowpy.support.text import counted

MOST_UNCLEAR_ANSWERS = 5


def run_on_slurm(
    rounds: Rounds, renderer: Renderer, interval: float, budget: float | None
) -> RunSummary:
    summary, unclear = rounds.summary, 0
    while True:
        ready = rounds.next_plan()
        plan = _within(budget, ready, summary)
        receipt = Receipt()
        try:
            if error := plan.survey.activity.queue_error:
                raise QueueError(error)
            if plan.jobs:
                submit_to_slurm(rounds.context, plan, renderer, receipt)
            unclear = 0
        except (OutcomeError, QueueError) as trouble:
            unclear += isinstance(trouble, OutcomeError)
            if unclear > MOST_UNCLEAR_ANSWERS:
                raise
            rounds.warn_once(f"{trouble}\nStill trying.")
            # What sbatch left in doubt may yet be queued, so a budget has to count it.
            _count(summary, plan, receipt, in_doubt=isinstance(trouble, OutcomeError))
        else:
            _count(summary, plan, receipt, in_doubt=False)
            if not plan.jobs and not rounds.is_waiting():
                break
        if receipt.remaining:
            rounds.warn_once(
                f"The queue is full ({receipt.limit}). The rest goes in as room appears."
            )
        time.sleep(interval)
    if ready.jobs and budget is not None:
        summary.left_out.append(
            f"Stopped at the budget of {priced(budget, plan.cluster)}, with "
            f"{counted(len(ready.jobs), 'job')} ready."
        )
    return rounds.finish()


def _within(budget: float | None, plan: Plan, summary: RunSummary) -> Plan:
    if budget is None:
        return plan
    require_known_cost(plan.jobs, plan.cluster)
    totals = accumulate(
        (job.shape.maximum_cost or 0 for job in plan.jobs), initial=summary.maximum_cost or 0
    )
    count = sum(round(total, 6) <= budget for total in list(totals)[1:])
    return structs.replace(plan, jobs=plan.jobs[:count])


def _count(summary: RunSummary, plan: Plan, receipt: Receipt, in_doubt: bool) -> None:
    sent = {(job.action, job.directories[0]) for job in receipt.jobs}
    cost = total_cost(
        [j for j in plan.jobs if in_doubt or (j.shape.action.name, j.directories[0]) in sent]
    )
    summary.jobs += len(sent)
    spent = summary.maximum_cost
    summary.maximum_cost = None if cost is None or spent is None else round(spent + cost, 6)
