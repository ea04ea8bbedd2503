"""The overhead of jobs on this machine."""

import shutil
from pathlib import Path

from benchmarks.projects import trivial_jobs
from benchmarks.timing import ROWPY, Bench, duration, print_head, print_row


def measure(bench: Bench) -> None:
    print_head("Trivial local jobs", "command", "jobs", "time", "each job")
    cases = [(ROWPY, "submit", 1000), (shutil.which("row"), "submit", 1000), (ROWPY, "run", 10_000)]
    for program, command, count in cases:
        if program:
            project = trivial_jobs(bench.folder, count)
            seconds = bench.once(project, program, command, "--yes", ROW_CLUSTER="none").seconds
            assert len(list(project.glob("workspace/*/done"))) == count
            label = f"`{Path(program).name} {command}`"
            print_row(label, f"{count:,}", duration(seconds), f"{seconds / count * 1000:.1f} ms")
