"""Calls to the file system for each directory, and the time that they take on a network disk."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import ROWPY, Bench, duration, median, print_head, print_row

SIZE = 10_000
FEW = 1000
THREADS = (1, 8, 32)
COMMANDS = {"first status": [], "status": [], "status --cached": ["--cached"]}


def measure(bench: Bench) -> None:
    if sys.platform != "linux" or not (shutil.which("cc") and shutil.which("strace")):
        print("\nThe slow disk needs Linux, cc and strace, so it is left out.")
        return
    shim = bench.folder / "slow_disk.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, source, "-ldl"], check=True)
    project, small = (bench.sweep(size) for size in (SIZE, FEW))
    print_head(
        f"With 0.5 ms added to each look-up, at {SIZE:,} directories",
        "command",
        "look-ups a directory",
        *(f"`--io-threads {threads}`" for threads in THREADS),
    )
    for label in COMMANDS:
        # The difference between two sizes leaves out the calls that Python makes to start.
        calls = _look_ups(bench, project, label) - _look_ups(bench, small, label)
        costs = (
            median(
                [
                    bench.once(
                        project,
                        *_ready(project, label),
                        LD_PRELOAD=str(shim),
                        ROW_IO_THREADS=str(threads),
                    )
                    for _ in range(bench.runs)
                ]
            )
            for threads in THREADS
        )
        print_row(label, f"{calls / (SIZE - FEW):.2f}", *(duration(c.seconds) for c in costs))


def _ready(project: Path, label: str) -> list[str]:
    if label == "first status":
        shutil.rmtree(project / ".rowpy", ignore_errors=True)
    return [ROWPY, "show", "status", *COMMANDS[label]]


def _look_ups(bench: Bench, project: Path, label: str) -> int:
    log = bench.folder / "strace.log"
    trace = ["strace", "--follow-forks", "--trace=%file", f"--output={log}"]
    bench.once(project, *trace, *_ready(project, label))
    # A call with an empty path asks about a file that is open already.
    return sum('"' in line and '""' not in line for line in log.read_text().splitlines())
