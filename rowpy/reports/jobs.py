"""Describes the live jobs."""

import os
import time

from msgspec import Struct

from rowpy.execution.context import Context
from rowpy.execution.surveying import Scope, observe, survey
from rowpy.selection.activity import OpenJob
from rowpy.support.text import matches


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
        activity, names = found.activity, set(found.names_in_scope())
        if not scope.where:  # a queued job's directory may have been removed
            names.update(scope.names or ())
    jobs = [
        job
        for job in activity.live_jobs
        if job.here
        and job.result.cluster == context.cluster.name
        and job.evidence.submission.job is not None
        and (pattern is None or matches(pattern, job.result.action))
        and (names is None or not names.isdisjoint(job.result.directories))
    ]
    return jobs, names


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
    return LiveJob(
        id=result.job,
        action=result.action,
        directories=result.directories,
        state=state,
        reason=entry.reason if entry and state == "PENDING" and entry.reason != "None" else None,
        seconds_used=used,
        directories_done=len(record.finished) if record else 0,
        log=result.log and os.path.join(context.workflow.root, result.log),
    )
