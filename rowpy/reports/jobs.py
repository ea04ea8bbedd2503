"""Describes the live jobs."""

import os
import time

from msgspec import Struct

from rowpy.execution.cleaning import names_chosen
from rowpy.execution.context import Context
from rowpy.execution.surveying import Scope, observe, survey
from rowpy.selection.activity import OpenJob
from rowpy.selection.verdicts import was_killed
from rowpy.support.text import counted, matches, some


class LiveJob(Struct, frozen=True):
    id: str
    action: str
    directories: list[str]
    state: str
    reason: str | None
    seconds_used: int
    directories_done: int
    log: str | None


def find_jobs(
    context: Context, scope: Scope, pattern: str | None
) -> tuple[list[OpenJob], set[str] | None]:
    """The live jobs here that have any of the directories, and the names that the scope chose."""
    if scope.names is None and not scope.where:
        activity, names = observe(context), None
        if activity.queue_error:
            context.feedback.warn(activity.queue_error)
    else:
        found = survey(context, scope)
        activity, names = found.activity, names_chosen(context, scope, found)
    chosen = [
        job
        for job in activity.live_jobs
        if (pattern is None or matches(pattern, job.result.action))
        and (names is None or not names.isdisjoint(job.result.directories))
    ]
    if elsewhere := [job.label for job in chosen if not _is_on_this_cluster(context, job)]:
        context.feedback.tell(
            f"Not counting {counted(len(elsewhere), 'job')} on other clusters or machines: "
            f"{some(elsewhere)}."
        )
    confirmed = (job for job in chosen if job.evidence.submission.job is not None)
    return [job for job in confirmed if _is_on_this_cluster(context, job)], names


def _is_on_this_cluster(context: Context, job: OpenJob) -> bool:
    return job.here and job.result.cluster == context.cluster.name


def describe_job(context: Context, job: OpenJob) -> LiveJob:
    evidence, result = job.evidence, job.result
    entry, record = evidence.entry, evidence.record
    if entry:
        state, used = entry.state, entry.seconds_used
    elif evidence.submission.scheduler == "bash":
        state = "RUNNING" if result.started else "PENDING"
        used = max(0, int(time.time() - result.started)) if result.started else 0
    else:
        state, used = "UNKNOWN", 0
    finishes = record.finished.values() if record else ()
    return LiveJob(
        id=result.job,
        action=result.action,
        directories=result.directories,
        state=state,
        reason=entry.reason if entry and state == "PENDING" and entry.reason != "None" else None,
        seconds_used=used,
        directories_done=sum(not was_killed(finish) for finish in finishes),
        log=result.log and os.path.join(context.workflow.root, result.log),
    )
