"""Where a job's log is, and what Slurm wrote there about its end."""

import re

from rowpy.ledger.entries import Result, Submission
from rowpy.ledger.records import Event

WIDEST_NUMBER = 10
_CODE = re.compile(r"%([0-9]{0,4})(.)")
_MEMORY = re.compile(r"(?i)exceeded (job )?memory limit|oom[-_]kill event|out of memory")
_DUE_TO: dict[str, Result] = {
    "TIME LIMIT": "time limit",
    "PREEMPTION": "preempted",
    "NODE": "node failure",
}


def log_path(
    submission: Submission, index: int, start: Event | None, pattern: str | None = None
) -> str | None:
    """The log with Slurm's % codes filled in; None while one of them is not known."""
    pattern = pattern or submission.log
    if pattern is None:
        return None
    if "\\" in pattern:  # Slurm then drops the backslashes and replaces nothing
        return re.sub(r"\\(.?)", r"\1", pattern)
    on_slurm_array = submission.scheduler == "slurm" and (submission.array or submission.repeats)
    unique = (start and start.unique_id) or (None if on_slurm_array else submission.job_id(index))
    codes = {
        "%": "%",
        "A": submission.job,
        "a": str(index if submission.array else 4294967294),
        "b": str(index % 10),
        "j": unique,
        "J": unique,
        "u": submission.user,
        "N": submission.host if submission.scheduler == "bash" else start and start.host,
        "n": "0",
        "t": "0",
        "s": "batch",
        "x": submission.name,
    }
    path, *rest = _CODE.split(pattern)
    for width, code, tail in zip(rest[::3], rest[1::3], rest[2::3]):
        if not (text := codes.get(code, f"%{width}{code}")):
            return None
        if width and text.isdecimal():
            text = text.zfill(min(int(width), WIDEST_NUMBER))
        path += text + tail
    return path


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
