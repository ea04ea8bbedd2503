"""Where a Slurm job's log is, and what Slurm wrote there about its end."""

import re

from rowpy.ledger.entries import Result, Submission
from rowpy.ledger.records import Event
from rowpy.schedulers.logs import filled

_MEMORY = re.compile(r"(?i)exceeded (job )?memory limit|oom[-_]kill event|out of memory")
_DUE_TO: dict[str, Result] = {
    "TIME LIMIT": "time limit",
    "PREEMPTION": "preempted",
    "NODE": "node failure",
}


def log_path(
    submission: Submission, index: int, start: Event | None, pattern: str | None = None
) -> str | None:
    # Each task of an array has an id of its own, which only the task itself learns.
    unique = None if submission.array or submission.repeats else submission.job_id(index)
    unique, host = (start.unique_id or unique, start.host) if start else (unique, None)
    return filled(pattern or submission.log, submission, index, unique, host)


def cause_in(log: str, unique_id: str) -> Result | None:
    """Logs can be shared and are appended to, so only this job's last run counts."""
    own = re.compile(rf"(?:JOB|STEP|Job|Step|StepId=) ?{re.escape(unique_id)}\b")
    cause: Result | None = None
    for line in log.splitlines():
        if "error:" not in line or not own.search(line):
            continue
        if _MEMORY.search(line):
            cause = "out of memory"
        elif "DUE TO JOB REQUEUE" in line:
            cause = None
        elif "CANCELLED AT" in line:
            stated = next((c for text, c in _DUE_TO.items() if f"DUE TO {text}" in line), None)
            # Slurm also says this of a job killed for memory, and of a single step.
            if stated or (cause != "out of memory" and "*** JOB" in line):
                cause = stated or "cancelled"
    return cause
