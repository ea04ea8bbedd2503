"""The Python API, in a plain program and in one with a thread, which must not fork."""

import json
import subprocess
import sys

from benchmarks.timing import Bench, duration, print_head, print_row

CALLS = ("status()", "directories(action='sample')", "plan()")
_PROGRAM = """
import json, statistics, sys, threading, timeit
import rowpy

if sys.argv[1] == "threads":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
project = rowpy.Project.open(".")
timers = [timeit.Timer(f"project.{call}", "import gc; gc.enable()", globals=globals())
          for call in sys.argv[3:]]
print(json.dumps([statistics.median(t.repeat(int(sys.argv[2]) + 1, 1)[1:]) for t in timers]))
"""


def measure(bench: Bench, sizes: list[int]) -> None:
    print_head("Python API", "directories", "program", *(f"`{call}`" for call in CALLS))
    for size in sizes:
        for kind in ("plain", "threads"):
            output = subprocess.check_output(
                [sys.executable, "-c", _PROGRAM, kind, str(bench.runs), *CALLS],
                cwd=bench.sweep(size),
                env=bench.variables,
            )
            print_row(f"{size:,}", kind, *map(duration, json.loads(output)))
