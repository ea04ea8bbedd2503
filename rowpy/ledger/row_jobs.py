"""Reads the jobs that row submitted, so that they are not submitted again."""

import os

from rowpy.ledger.entries import VERSION, Request, Submission
from rowpy.support import files
from rowpy.support.errors import LedgerError

ROW_TOKEN = "row"
"""Stands in for a token: row's jobs have none."""

RowJobs = dict[tuple[str, str, int], list[str]]
"""The directories of each (action, cluster, job id)."""


def read_row_jobs(root: str) -> list[Submission]:
    path = f"{root}/.row/submitted.postcard"
    try:
        jobs, status = parse_postcard(files.read(path)), os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except ValueError as error:
        raise LedgerError(
            f"{path}: row's list of submitted jobs is damaged ({error}). "
            "Once none of row's jobs is queued, delete that file."
        ) from None
    return [
        Submission(
            version=VERSION,
            token=ROW_TOKEN,
            sequence=0,
            time=status.st_mtime,
            cluster=cluster,
            scheduler="slurm",
            user=user_name(status.st_uid),
            host="",
            pid=0,
            action=action,
            products=[],
            request=Request(0, 0, 0, 0),
            tasks={0: directories},
            job=str(job),
        )
        for (action, cluster, job), directories in jobs.items()
    ]


def user_name(uid: int) -> str:
    import pwd

    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def parse_postcard(data: bytes) -> RowJobs:
    position = 0

    def take(count: int) -> bytes:
        nonlocal position
        position += count
        if position > len(data):
            raise ValueError(f"it ends early, at byte {len(data)}")
        return data[position - count : position]

    def number() -> int:
        value = 0
        for shift in range(0, 70, 7):
            [byte] = take(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError(f"the number before byte {position} is too long")

    def text() -> str:
        return take(number()).decode()

    jobs: RowJobs = {}
    for _ in range(number()):
        action = text()
        for _ in range(number()):
            directory = text()
            jobs.setdefault((action, text(), number()), []).append(directory)
    if position < len(data):
        raise ValueError(f"it goes on after its end, at byte {position}")
    return jobs
