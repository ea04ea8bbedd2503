"""Asks accounting and the logs how the ended jobs of one Slurm cluster came to end."""

import os
from collections.abc import Iterable
from functools import cache

from rowpy.schedulers.logs import cause_in, log_path
from rowpy.schedulers.slurm.identity import JobList
from rowpy.schedulers.slurm.replies import Usage
from rowpy.state.job_state import QueueEntry
from rowpy.state.outcomes import JobFacts
from rowpy.support import files
from rowpy.tracking.context import Context


def add_accounting(context: Context, forgotten: list[JobFacts], target: str | None) -> None:
    """For the jobs that the queue no longer lists."""
    # To a record that has its end, only a failure is news. That keeps the answer short.
    if complete := [job for job in forgotten if job.record and job.record.end]:
        users, since = {j.submission.user for j in complete}, min(j.end_time for j in complete)
        _match(context, complete, context.slurm.accounted_jobs(users, since, target, True))
    # A job that was withdrawn before it started needs no explaining.
    cut_off = [job for job in forgotten if (not job.record.end if job.record else not job.void)]
    _match(context, cut_off, (usage.entry for usage in _usages(context, cut_off, target, False)))


def add_missing_log_folders(context: Context, forgotten: list[JobFacts]) -> None:
    """A job whose log has no folder, as in a moved project, dies before it leaves a trace."""
    is_folder = cache(lambda path: os.path.isdir(os.path.join(context.workflow.root, path)))
    for job in forgotten:
        if job.entry is None and job.record is None and not job.void:
            pattern = os.path.dirname(job.submission.log or "")
            folder = pattern and log_path(job.submission, job.index, None, pattern)
            if job.moved or (folder and not is_folder(folder)):
                job.hidden_cause = "could not start"


def add_hidden_causes(context: Context, ended: list[JobFacts], target: str | None) -> None:
    """Slurm's state can hide the cause: without cgroups, a job killed for memory is just FAILED."""
    troubled = [job for job in ended if job.record and not job.ended_cleanly]
    for job in troubled:
        start = job.record.start if job.record else None
        if start and (path := log_path(job.submission, job.index, start, job.submission.error_log)):
            log = files.tail(os.path.join(context.workflow.root, path))
            job.hidden_cause = cause_in(log, start.unique_id)
    unexplained = [job for job in troubled if job.hidden_cause is None and job.state == "FAILED"]
    for job in _with_starved_step(context, unexplained, target):
        job.hidden_cause = "out of memory"


def _with_starved_step(
    context: Context, jobs: list[JobFacts], target: str | None
) -> list[JobFacts]:
    usages = _usages(context, jobs, target, steps=True)
    starved = {usage.entry.task_id for usage in usages if usage.entry.state == "OUT_OF_MEMORY"}
    # Steps bear no token, so the job's own row has to show that the id is not an older job's.
    rows = JobList((usage.entry for usage in usages if not usage.step), context.workflow.root)
    return [
        job
        for job in jobs
        if job.entry and job.entry.task_id in starved and rows.of(job.submission)
    ]


def _usages(context: Context, jobs: list[JobFacts], target: str | None, steps: bool) -> list[Usage]:
    if not jobs:
        return []
    ids, since = {str(j.submission.job) for j in jobs}, min(j.submission.time for j in jobs)
    return context.slurm.accounting(ids, since, target, steps)


def _match(context: Context, jobs: list[JobFacts], entries: Iterable[QueueEntry]) -> None:
    # The queue decides what lives. Accounting can lag, and then has nothing to add.
    rows = JobList((entry for entry in entries if not entry.live), context.workflow.root)
    submissions = {job.submission.token: job.submission for job in jobs}
    by_task = {token: rows.by_task(submission) for token, submission in submissions.items()}
    for job in jobs:
        job.entry = by_task[job.submission.token].get(job.index)
