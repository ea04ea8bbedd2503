"""Submitting to a private Slurm, and status beside a long queue and a long history."""

import shutil
import time
from pathlib import Path

from benchmarks.projects import trivial_jobs
from benchmarks.timing import ROWPY, Bench, duration, median, print_head, print_row
from rowpy.ledger.entries import JobResult, Request
from rowpy.ledger.store import Ledger
from tests.support.sandbox import Sandbox, SandboxError, temporary_sandbox

SUBMITTED, QUEUED, HISTORY = 1000, 5000, 100_000


def measure(bench: Bench, size: int, ended: int) -> None:
    try:
        with temporary_sandbox() as slurm:
            print_head("On Slurm", "case", "time")
            slurm.pause()
            _submit(bench, slurm)
            _long_queue(bench, slurm, size)
            _just_ended(bench, slurm, ended)
    except SandboxError as error:
        print(f"\nSlurm cannot start here, so it is left out: {error}")


def _submit(bench: Bench, slurm: Sandbox) -> None:
    for program in filter(None, [ROWPY, shutil.which("row")]):
        costs = []
        for _ in range(bench.runs):
            project = trivial_jobs(bench.folder, SUBMITTED)
            costs.append(bench.once(project, program, "submit", "--yes", **_on(slurm)))
            assert len(slurm.queue()) == SUBMITTED
            slurm.cancel_all()
        label = f"`{Path(program).name} submit` of {SUBMITTED:,} jobs"
        print_row(label, duration(median(costs).seconds))


def _long_queue(bench: Bench, slurm: Sandbox, size: int) -> None:
    project = bench.sweep(size)

    def status(case: str) -> None:
        bench.once(project, ROWPY, "show", "status", **_on(slurm))
        cost = bench.typical(project, ROWPY, "show", "status", **_on(slurm))
        print_row(f"status of {size:,} directories, with {case}", duration(cost.seconds))

    try:
        status("no jobs")
        _write_history(project)
        bench.once(project, ROWPY, "submit", "--yes", "-n", str(QUEUED), **_on(slurm))
        status(f"{len(slurm.queue()):,} jobs queued and {HISTORY:,} ended")
    finally:
        slurm.cancel_all()
        shutil.rmtree(project / ".rowpy")


def _write_history(project: Path) -> None:
    """Running this many jobs would take hours, so their entries are written directly."""
    ledger, request = Ledger(str(project / ".rowpy")), Request(1, 0, 3600, 3600)
    names = sorted(path.name for path in (project / "workspace").iterdir())
    for array in range(HISTORY // 1000):
        results = [
            JobResult(
                token=f"rp{array:010}",
                index=index,
                sequence=array + 1,
                cluster="sandbox",
                job=f"{array}_{index}",
                action="relax",
                request=request,
                directories=[names[(array * 1000 + index) % len(names)]],
                results=["exit code" if index % 100 == 0 else "succeeded"],
                submitted=time.time(),
            )
            for index in range(1000)
        ]
        ledger.compact(ledger.read(), list(results))


def _just_ended(bench: Bench, slurm: Sandbox, count: int) -> None:
    project = trivial_jobs(bench.folder, count)
    bench.once(project, ROWPY, "submit", "--yes", **_on(slurm))
    slurm.resume()
    while slurm.run("squeue", "--noheader", "--format=%A"):
        time.sleep(5)
    assert len(list(project.glob("workspace/*/done"))) == count
    for case in (f"first status after {count:,} jobs have ended", "the next status"):
        print_row(
            case, duration(bench.once(project, ROWPY, "show", "status", **_on(slurm)).seconds)
        )


def _on(slurm: Sandbox) -> dict[str, str]:
    return {"SLURM_CONF": str(slurm.conf)}
