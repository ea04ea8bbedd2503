"""Asks Slurm whether and when each kind of job would start."""

import time

from msgspec import Struct

from rowpy.planning.jobs import JobKind
from rowpy.planning.plan import Plan
from rowpy.schedulers.slurm import environment, replies
from rowpy.scripts.rendering import Renderer
from rowpy.submit.dry_run import samples
from rowpy.submit.orders import Batcher, Draft
from rowpy.tracking.context import Context

CHECK_SECONDS = 10


class Estimate(Struct, frozen=True):
    """Slurm's answer for one kind of job."""

    kind: JobKind
    start: int | None = None
    objection: str | None = None
    answered: bool = True


def estimates(context: Context, plan: Plan) -> list[Estimate]:
    if plan.cluster.scheduler != "slurm":
        return []
    batcher = Batcher(context, plan, plan.state, Renderer(plan))
    deadline = time.monotonic() + CHECK_SECONDS
    return [_estimate(batcher, draft, deadline) for draft in samples(batcher)]


def _estimate(batcher: Batcher, draft: Draft, deadline: float) -> Estimate:
    kind, left = draft.batch.kind, deadline - time.monotonic()
    if left <= 0:
        return Estimate(kind, answered=False)
    order = batcher.order(draft, batcher.script(draft))
    reply = batcher.context.slurm.test(order, left)
    if reply.code is None:
        return Estimate(kind, answered=False)
    if reply.code:
        # A site's wrapper may give its reason on stdout.
        reason = reply.err or reply.out.strip() or f"exit code {reply.code}"
        return Estimate(kind, objection=environment.without_values(reason, order.options))
    return Estimate(kind, start=replies.parse_estimate(reply.err))
