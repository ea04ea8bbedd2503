"""Asks Slurm whether and when each kind of job would start."""

import time

from msgspec import Struct

from rowpy.execution.batching import Batcher, Draft
from rowpy.execution.context import Context
from rowpy.execution.rehearsal import samples
from rowpy.planning.jobs import Shape
from rowpy.planning.plan import Plan
from rowpy.schedulers import environment, replies
from rowpy.scripts.rendering import Renderer

CHECK_SECONDS = 10


class Estimate(Struct, frozen=True):
    """Slurm's answer for one kind of job."""

    shape: Shape
    start: int | None = None
    objection: str | None = None
    answered: bool = True


def estimates(context: Context, plan: Plan) -> list[Estimate]:
    if plan.cluster.scheduler != "slurm":
        return []
    batcher = Batcher(context, plan, plan.survey, Renderer(plan))
    deadline = time.monotonic() + CHECK_SECONDS
    return [_estimate(batcher, draft, deadline) for draft in samples(batcher)]


def _estimate(batcher: Batcher, draft: Draft, deadline: float) -> Estimate:
    shape, left = draft.batch.shape, deadline - time.monotonic()
    if left <= 0:
        return Estimate(shape, answered=False)
    order = batcher.order(draft, batcher.script(draft))
    reply = batcher.context.slurm.test(order, left)
    if reply.code is None:
        return Estimate(shape, answered=False)
    if reply.code:
        # A site's wrapper may give its reason on stdout.
        reason = reply.err or reply.out.strip() or f"exit code {reply.code}"
        return Estimate(shape, objection=environment.without_values(reason, order.options))
    return Estimate(shape, start=replies.parse_estimate(reply.err))
