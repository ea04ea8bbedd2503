"""Each command, by the size and the shape of the workspace, beside row where it is installed."""

import shutil
import sys
from pathlib import Path

from benchmarks.projects import SHAPES
from benchmarks.timing import ROWPY, Bench, Cost, duration, median, print_head, print_row

COMMANDS = {
    "first status": "show status",
    "status": "show status",
    "status --cached": "show status --cached",
    "list with values": "show directories --action sample --value /pressure",
    "plan everything": "submit --dry-run",
    "plan one job": "submit --dry-run -n 1",
    "scan": "scan",
}
COLUMNS = (*COMMANDS, "memory of status", "`find`")


def by_size(bench: Bench, sizes: list[int]) -> None:
    print_head("By size", "directories", "program", *COLUMNS)
    for size in sizes:
        _compare(bench, f"{size:,}", bench.sweep(size))


def by_shape(bench: Bench, size: int) -> None:
    print_head(f"By shape, at {size:,} directories", "shape", "program", *COLUMNS)
    for shape in list(SHAPES)[1:]:
        _compare(bench, shape, bench.sweep(size, shape))


def named_directories(bench: Bench, sizes: list[int]) -> None:
    print_head("Naming 5 directories", "directories", "status", "plan")
    for size in sizes:
        project = bench.sweep(size)
        names = [path.name for path, _ in zip((project / "workspace").iterdir(), range(5))]
        costs = [
            bench.typical(project, ROWPY, *command.split(), *names)
            for command in ("show status", "submit --dry-run")
        ]
        print_row(f"{size:,}", *(duration(cost.seconds) for cost in costs))


def start_up(bench: Bench) -> None:
    project = bench.sweep(100)
    commands = {
        "`python -c pass`": [sys.executable, "-c", "pass"],
        '`python -c "import click"`': [sys.executable, "-c", "import click"],
        "`rowpy show status`": [ROWPY, "show", "status"],
        "`rowpy submit --dry-run`": [ROWPY, "submit", "--dry-run"],
    }
    # In turns, so that a change in the machine's load falls on all of them alike.
    turns = [[bench.once(project, *each) for each in commands.values()] for _ in range(40)]
    seconds = [median(list(costs)).seconds for costs in zip(*turns)]
    print_head("Start-up, at 100 directories", "command", "time", "against importing click")
    for label, taken in zip(commands, seconds):
        print_row(label, f"{taken * 1000:.0f} ms", f"{taken / seconds[1]:.2f}")


def _compare(bench: Bench, label: str, project: Path) -> None:
    for program in filter(None, [ROWPY, shutil.which("row")]):
        # One after another, because some systems soon drop unused files from their cache.
        costs = {
            command: median([_time(bench, project, program, command) for _ in range(bench.runs)])
            for command in COMMANDS
        }
        walk = bench.typical(project, "find", "workspace", "-name", "nothing")
        print_row(
            label,
            Path(program).name,
            *(duration(cost.seconds) for cost in costs.values()),
            f"{costs['status'].megabytes:.0f} MB",
            duration(walk.seconds),
        )


def _time(bench: Bench, project: Path, program: str, command: str) -> Cost:
    if command == "first status":
        shutil.rmtree(project / f".{Path(program).name}", ignore_errors=True)
    # row always trusts its cache, and has no such option.
    words = [word for word in COMMANDS[command].split() if word != "--cached" or program == ROWPY]
    return bench.once(project, program, *words)
