"""Every release opens a ledger of format 1."""

import json
import re
import shutil
import time

import pytest

from rowpy.workspace.notes import note_name
from tests.scenarios.ledger.sample import install_sample

EXPECTED = {
    "cleared": ("completed", None),
    "done": ("completed", None),
    "empty": ("eligible", "no products"),
    "ended-1": ("completed", None),
    "ended-2": ("eligible", "exit code"),
    "ended-3": ("completed", None),
    "failed": ("eligible", "exit code"),
    "from-row": ("eligible", None),
    "local": ("eligible", "exit code"),
    "refused": ("eligible", None),
    "running-1": ("completed", None),
    "running-2": ("submitted", None),
    "running-3": ("submitted", None),
    "unconfirmed": ("submitted", None),
    "waiting": ("submitted", None),
}


@pytest.mark.parametrize("with_summary", [True, False])
def test_statuses(project, with_summary):
    folder = install_sample(project)
    if not with_summary:
        (folder / "summary.json").unlink()
    for _ in range(2):  # the first look moves the ended job into the history
        listing = json.loads(project.run("show", "directories", "-a", "work", "--json").stdout)
        assert {d["name"]: (d["status"], d["cause"]) for d in listing["directories"]} == EXPECTED


@pytest.mark.parametrize(("age", "submitted"), [(3 * 3600, 4), (3 * 3600 + 120, 2)])
def test_a_job_on_another_cluster_is_live_until_its_walltime_has_passed(project, age, submitted):
    folder = install_sample(project)
    for path in [*folder.glob("submissions/*"), *folder.glob("records/*")]:
        text = path.read_text().replace('"custom_time":true,', "")
        path.write_text(re.sub(r'"time":[0-9.]+', f'"time":{time.time() - age:.0f}', text))
    assert project.status()["work"].submitted == submitted


def test_a_newer_format_is_refused_and_left_alone(project):
    summary = install_sample(project) / "summary.json"
    summary.write_text('{"version":3}\n')
    for command in (["show", "status"], ["clean", "--submitted", "--force"]):
        assert "Upgrade rowpy" in project.run(*command, code=1).stderr
    assert summary.read_text() == '{"version":3}\n'


@pytest.mark.parametrize("with_summary", [True, False])
def test_its_failures_get_their_notes(project, with_summary):
    folder = install_sample(project)
    if not with_summary:
        (folder / "summary.json").unlink()
    project.status()
    failed = [name for name, (_, cause) in EXPECTED.items() if cause == "exit code"]
    assert project.having(note_name("out")) == failed
    shutil.rmtree(project.workspace / "failed")
    project.directories(["failed"])
    assert project.status()["work"].failed == len(failed) - 1
