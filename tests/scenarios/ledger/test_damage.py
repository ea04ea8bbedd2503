"""Files that were cut short or garbled: recover what can be proved, or stop and say what to do."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rowpy
from rowpy.ledger.decoding import DamageError
from rowpy.ledger.records import parse_record
from rowpy.ledger.salvage import salvage
from rowpy.ledger.store import Ledger
from rowpy.support.errors import LedgerError
from tests.scenarios.ledger.sample import install_sample, restore_ledger, sample_files
from tests.support.status import Counts
from tests.support.sweep import FAIL, Sweep
from tests.unit.ledger.strategies import damaged

START = b'{"event":"start","time":1}\n'
BEGIN = b'{"event":"begin","time":2,"items":[0]}\n'
FINISH = b'{"event":"finish","time":3,"items":[0],"code":0,"signal":""}\n'
END = b'{"event":"end","time":4,"code":0}\n'


@pytest.fixture
def look(project, monkeypatch):
    """Installs the sample, and gives a function that returns its directories, in this process."""
    install_sample(project)
    monkeypatch.setenv("ROW_HOME", str(project.home))
    return lambda: rowpy.Project.open(project.root, cluster="none").directories(action="work")


def garble(path, number):
    lines = path.read_bytes().splitlines(keepends=True)
    lines[number - 1] = b"garbage\n"
    path.write_bytes(b"".join(lines))


@pytest.mark.parametrize(
    ("pattern", "line", "command"),
    [
        ("submissions/*", 1, ["submit"]),
        ("records/*", 3, ["show", "status"]),
        ("history/*", 2, ["report"]),
    ],
)
def test_an_error_gives_the_file_the_line_and_a_way_out_that_works(project, pattern, line, command):
    path = install_sample(project) / sample_files(pattern)[0]
    garble(path, line)
    said = project.run(*command, code=1).stderr
    assert f"{path}, line {line}:" in said and "rowpy clean --submitted --force" in said
    assert f"{path}.damaged" in project.run("clean", "--submitted", "--force").stderr
    assert b"garbage" in path.with_name(f"{path.name}.damaged").read_bytes()
    project.run("report")
    assert project.status()["work"].submitted == 0


@pytest.mark.parametrize("pattern", ["summary.json", "history/*"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_the_summary_and_the_history_each_stand_in_for_the_other(project, look, pattern, kept):
    expected = look()
    path = restore_ledger(project) / sample_files(pattern)[0]
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert look() == look() == expected


@pytest.mark.parametrize("patterns", [["summary.json", "history/*"], ["submissions/*"]])
def test_emptied_files_are_never_read_as_an_empty_ledger(project, look, patterns):
    for pattern in patterns:
        for name in sample_files(pattern):
            (project.root / ".rowpy/ledger" / name).write_bytes(b"")
    with pytest.raises(LedgerError, match="line 1: the ledger is damaged"):
        look()
    salvage(Ledger(str(project.root / ".rowpy")))
    assert look()


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(name=st.sampled_from(sample_files("**/*.json*")), data=st.data())
def test_any_damage_is_survived_or_named_and_can_be_salvaged(project, look, name, data):
    path = restore_ledger(project) / name
    path.write_bytes(data.draw(damaged(path.read_bytes())))
    try:
        look()
    except DamageError as damage:
        assert damage.path == str(path)
    except LedgerError as error:
        assert "Upgrade rowpy" in str(error)
        return
    salvage(Ledger(str(project.root / ".rowpy")))
    assert len(look()) == 15


@given(st.binary() | damaged(START + BEGIN + FINISH + END))
def test_any_record_is_read_or_refused(data):
    with contextlib.suppress(DamageError):
        record = parse_record(data, "record")
        assert record.working.isdisjoint(record.finished)


@pytest.mark.parametrize(
    ("rest", "ended"),
    [
        (FINISH[:20], False),
        (FINISH[:20] + END, True),
        (b"\0" * len(FINISH) + END, True),
        (FINISH[:20] + b"\n" + START, False),
    ],
    ids=["cut short", "disk was full", "hole on NFS", "requeued"],
)
def test_an_append_that_was_interrupted_proves_nothing_and_hides_nothing(rest, ended):
    record = parse_record(START + BEGIN + rest, "record")
    assert (record.working, record.finished, record.end is not None) == ({0}, {}, ended)
    assert not record.is_whole


def test_files_cut_short_while_jobs_wait_stop_submit(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project)
    project.slurm.pause()
    sweep.submit()
    project.shell("find .rowpy -type f -exec truncate --size='<100' {} +")
    assert "the ledger is damaged" in sweep.submit(code=1).stderr
    assert len(project.queue()) == 6
    project.run("clean", "--submitted", "--force")
    sweep.submit()
    sweep.assert_each_runs_once()


def test_a_record_cut_short_does_not_pass_off_a_half_written_product(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 3, size=3)
    sweep.behave("d1", FAIL)
    sweep.submit()
    project.drain()
    [record] = project.root.glob(".rowpy/ledger/records/*")
    record.write_text("".join(record.read_text().splitlines(keepends=True)[:3]))
    assert sweep.counts() == Counts(completed=1, eligible=2, failed=1)


def test_when_nothing_can_be_written_status_works_and_submit_stops(slurm_project):
    project, sweep = slurm_project, Sweep(slurm_project, 2)
    sweep.submit("d0")
    project.drain()
    full = "set -o pipefail; (ulimit -f {}; rowpy {}) 2>&1 | cat"
    completed = project.shell(full.format(0, "show directories -a work --completed --short"))
    assert completed.lines == ["d0"]
    assert "Cannot write the ledger" in project.shell(full.format(0, "submit"), code=1).stdout
    project.workflow(sweep.workflow.replace("{directory}", "{directory} #" + "long " * 500))
    assert "script cannot be written" in project.shell(full.format(2, "submit"), code=1).stdout
    assert not project.queue()
    sweep.submit()
    sweep.assert_each_runs_once()
