"""Turns the attempts of open jobs into records of what their results were made from."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, groupby

from msgspec import structs

from rowpy.config.workflow import Workflow
from rowpy.ledger.entries import NOT_FAILURES, UNTOUCHED, next_time
from rowpy.ledger.origins import Origins, packed, unpacked
from rowpy.ledger.records import Record
from rowpy.state.activity import OpenJob
from rowpy.workspace.products import joint_sign, sign_of

CLOCK_SECONDS = 1.5
"""A job's record has whole seconds, and its clock may be a little behind the file server's."""


def origins_of(workflow: Workflow, jobs: Iterable[OpenJob], look: bool) -> Iterator[Origins]:
    """With `look`, it also takes the products' signs from the disk."""
    for _, group in groupby(jobs, lambda job: job.result.token):
        attempts = [(job, item) for job in group for item in _attempted(job)]
        if attempts:
            yield _of_one_submission(workflow, attempts, look)


def _attempted(job: OpenJob) -> list[int]:
    """The items whose command began. A shared product has one result for all the members."""
    if not (job.facts and job.facts.submission.source):
        return []
    began = job.facts.record.beginnings if job.facts.record else {}
    results = job.result.results[:1] if job.result.shared else job.result.results
    return [
        item
        for item, result in enumerate(results)
        if result not in UNTOUCHED and (item in began or result in (*NOT_FAILURES, "lost"))
    ]


def _of_one_submission(
    workflow: Workflow, attempts: list[tuple[OpenJob, int]], look: bool
) -> Origins:
    first = attempts[0][0]
    assert first.facts and first.facts.submission.source
    submission, source = first.facts.submission, first.facts.submission.source
    sizes = [1 if submission.shared else len(names) for names in submission.tasks.values()]
    starts = dict(zip(submission.tasks, accumulate([0, *sizes])))
    places = [starts[job.result.index] + item for job, item in attempts]
    parts = {}
    for part, texts in source.parts.items():
        parts[part] = packed(list(map(unpacked(texts, sum(sizes), "").__getitem__, places)))
    names = [min(j.result.shared, default=None) or j.result.directories[i] for j, i in attempts]
    times = [_times(job, item) for job, item in attempts]
    signs, wrote_value = list[str](), list[bool]()
    for (job, _), name, (began, ended) in zip(attempts, names, times) if look else ():
        folder = workflow.root if job.result.shared else f"{workflow.workspace_folder}/{name}"
        paths = () if job.result.secondhand else sorted(job.result.shared or submission.products)
        own = [sign_of(f"{folder}/{path}") for path in paths]
        is_touched = any(touched > ended + CLOCK_SECONDS for _, touched in own)
        signs.append("?" * is_touched + joint_sign([sign for sign, _ in own]))
        wrote_value.append(_wrote_value(workflow, folder, max(began, submission.time), ended))
    return Origins(
        "attempt",
        first.result.action,
        submission.products,
        submission.sequence,
        submission.user,
        submission.host,
        names,
        [submission.sequence],
        structs.replace(source, parts=parts),
        packed(signs),
        packed([job.result.results[item] != "succeeded" for job, item in attempts]),
        packed(wrote_value),
        packed([began for began, _ in times]),
        packed([ended for _, ended in times]),
        submission.token,
        first.result.secondhand,
        next_time(0),
    )


def _times(job: OpenJob, item: int) -> tuple[int, int]:
    assert job.facts
    record = job.facts.record or Record()
    finish = record.finished.get(item)
    ended = finish.time if finish else int(job.facts.end_time)
    return record.beginnings.get(item, ended), ended


def _wrote_value(workflow: Workflow, folder: str, began: float, ended: float) -> bool:
    if workflow.workspace.value_file:
        with suppress(OSError):
            return (
                began <= os.stat(f"{folder}/{workflow.workspace.value_file}").st_mtime < ended + 1
            )
    return False
