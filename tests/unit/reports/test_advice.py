"""The lines that `report` suggests, for jobs that would take too long to run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowpy.config import toml_file
from rowpy.config.actions import Action
from rowpy.config.clusters import Cluster, Identify, Partition
from rowpy.ledger.entries import JobResult, Request
from rowpy.planning.totals import Overrides
from rowpy.reports.advice import advise
from rowpy.state.job_state import Measured

HOUR = 3600
CLUSTER = Cluster(
    "c", Identify(always=True), "slurm", partition=(Partition("p", maximum_walltime=9 * HOUR),)
)


def action_of(*lines):
    return toml_file.convert(toml_file.parse("\n".join(lines), "test"), Action, "test")


def job(
    seconds,
    results="succeeded",
    *,
    asked=HOUR,
    mb=None,
    peak=None,
    cpus=1,
    busy=None,
    at="d",
    on="c",
):
    """What `advice` turns into a Measured. A job's directories are `at` and a number."""
    results = [results] if isinstance(results, str) else results
    names = [f"{at}{number}" for number in range(len(results))]
    request = Request(cpus=cpus, gpus=0, seconds=asked, walltime_figure=asked, memory_mb=mb)

    def measured(sequence):
        result = JobResult("t", 0, sequence, on, "1", "x", request, names, results, 0)
        peak_bytes = peak and peak * 2**20
        sampled = bool(peak) and seconds >= 60
        return Measured(result, seconds, busy and busy * seconds, peak_bytes, None, sampled)

    return measured


def advice(action, jobs):
    return advise(CLUSTER, action, [make(number) for number, make in enumerate(jobs)], Overrides())


def lines(figures, jobs):
    action = action_of(*(f"resources.{figure}" for figure in figures.split(";")))
    return ";".join(line.removeprefix("resources.") for line in advice(action, jobs).lines)


EACH, WHOLE = "walltime.per_directory = ", "walltime.per_submission = "
CUT = job(HOUR, "time limit")


@pytest.mark.parametrize(
    ("written", "jobs", "better"),
    [
        (EACH + '"1h"', [job(300), job(599, at="e")], EACH + '"13m"'),
        (EACH + '"1h"', [job(2500)], ""),
        (EACH + '"1h"', [job(3500)], EACH + '"1h 30m"'),
        (EACH + '"1m"', [job(0, asked=60)], ""),
        (EACH + '"1m"', [job(3, ["succeeded"] * 100, asked=6000)], EACH + '"10s"'),
        (EACH + '"1h"', [job(599, ["succeeded", "skipped"], asked=2 * HOUR)], EACH + '"13m"'),
        (WHOLE + '"1h"', [job(0, ["no products"] * 9)], WHOLE + '"1m"'),
        (EACH + '"1h"', [job(1, "exit code")], ""),
        (EACH + '"1h"', [job(60, cpus=8)], ""),
        (EACH + '"1h"', [job(3500, on="laptop"), job(599)], EACH + '"13m"'),
        (EACH + '"1h"', [job(599, on="laptop")], EACH + '"13m"'),
        (EACH + '"1h"', [CUT, job(5, at="e")], EACH + '"2h"'),
        (EACH + '"9h"', [CUT, job(5, at="e")], ""),
        (EACH + '"9h"', [CUT, job(4000, asked=9 * HOUR)], EACH + '"1h 30m"'),
        (EACH + '"2h"', [job(5), CUT], ""),
    ],
)
def test_walltime(written, jobs, better):
    assert lines(written, jobs) == better


STARVED = job(3, "out of memory", mb=1000)


@pytest.mark.parametrize(
    ("written", "jobs", "better"),
    [
        (4000, [job(2500, mb=4000, peak=500)], 650),
        (4000, [job(2500, mb=4000, peak=5)], 100),
        (4000, [job(2500, mb=4000, peak=2500)], None),
        (4000, [job(2500, mb=4000, peak=3900)], 5100),
        (4000, [job(2500, mb=4000)], None),
        (4000, [job(20, mb=4000, peak=5)], None),
        (None, [job(2500, mb=4000, peak=500)], None),
        (None, [STARVED], 2000),
        (1000, [job(3, "out of memory", mb=1000, peak=3000)], 3900),
        (1000, [STARVED, job(2500, mb=4000)], 4000),
        (8000, [STARVED, job(2500, mb=8000, peak=50, at="e")], None),
        (8000, [STARVED, job(2500, mb=8000, peak=1500)], 2000),
    ],
)
def test_memory(written, jobs, better):
    figures = EACH + '"1h"' + (f";memory_per_cpu_mb = {written}" if written else "")
    suggested = [line for line in lines(figures, jobs).split(";") if "memory" in line]
    assert suggested == ([f"memory_per_cpu_mb = {better}"] if better else [])


def test_fewer_threads_keep_the_jobs_memory():
    figures = "threads_per_process = 8;memory_per_cpu_mb = 1000"
    idle = job(2500, cpus=8, busy=1.5, mb=1000)
    assert lines(figures, [idle]) == "threads_per_process = 2;memory_per_cpu_mb = 4000"
    assert lines(figures, [idle, job(2500, cpus=8, busy=7, mb=1000, at="e")]) == ""
    assert lines("threads_per_process = 2;memory_per_cpu_mb = 4000", [idle]) == ""


def test_a_checkpointing_action_keeps_its_walltime():
    assert advice(action_of('checkpoint.signal = "USR1"'), [CUT]).lines == []


@pytest.mark.parametrize(
    ("jobs", "words"),
    [
        ([job(1, "exit code")], "No job has succeeded"),
        ([job(0, asked=60)], "One minute is the least"),
        ([job(0, at=f"d{n}") for n in range(10)], "Raise group.maximum_size"),
        ([job(8 * HOUR, asked=9 * HOUR)], "No partition of 'c' would take"),
        ([job(20, peak=1)], "the peak may be low"),
    ],
)
def test_notes(jobs, words):
    (note,) = advice(action_of("group.maximum_size = 1"), jobs).notes
    assert words in note


@given(
    seconds=st.integers(0, 200_000),
    size=st.integers(1, 50),
    peak=st.integers(1, 100_000),
    key=st.sampled_from([EACH, WHOLE]),
)
def test_followed_advice_leaves_room_and_needs_no_more(seconds, size, peak, key):
    jobs = [job(seconds, ["succeeded"] * size, mb=2000, peak=peak)]
    written = [f'resources.{key}"1h"', "resources.memory_per_cpu_mb = 2000"]
    by_key = {line.split()[0]: line for line in written + advice(action_of(*written), jobs).lines}
    action = action_of(*by_key.values())
    granted = -(-action.resources.walltime.seconds * (size if key == EACH else 1) // 60) * 60
    assert granted > seconds
    assert action.resources.memory_per_cpu_mb > peak
    assert advice(action, jobs).lines == []
