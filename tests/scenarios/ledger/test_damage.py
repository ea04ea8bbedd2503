"""Files that were cut short or garbled: recover what can be proved, or stop and say what to do."""

import pytest

from tests.scenarios.ledger.sample import install_sample, sample_files
from tests.support.status import Counts
from tests.support.sweep import FAIL, Sweep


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
    for record in project.root.glob(".rowpy/ledger/records/*"):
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
    project.workflow(sweep.workflow + f'submit_options.sandbox.setup = "true #{"long " * 500}"')
    assert "script cannot be written" in project.shell(full.format(2, "submit"), code=1).stdout
    assert not project.queue()
    sweep.submit()
    sweep.assert_each_runs_once()
