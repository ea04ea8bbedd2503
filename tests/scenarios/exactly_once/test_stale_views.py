"""A login node that sees the disk late: rowpy looks through sshfs, and the jobs look directly."""

import contextlib
import os
import shutil
import subprocess
import time

import pytest

from tests.support.project import ROWPY
from tests.support.status import Counts, counts_by_action, parse_status
from tests.support.sweep import Sweep
from tests.support.waiting import wait_for_file

SFTP_SERVER = "/usr/lib/openssh/sftp-server"
CACHE_SECONDS = 8


@pytest.fixture
def login_node(slurm_project):
    """Makes a view with a cache of its own, and returns a function that starts rowpy in it."""
    project = slurm_project
    if not (shutil.which("sshfs") and os.path.exists(SFTP_SERVER) and os.path.exists("/dev/fuse")):
        pytest.skip("needs sshfs, openssh-sftp-server and /dev/fuse")
    project.wrap("no-ssh", f"exec {SFTP_SERVER}")
    options = f"ssh_command={project.bin}/no-ssh,dcache_timeout={CACHE_SECONDS}"

    def mount(name):
        (view := project.base / name).mkdir()
        subprocess.run(["sshfs", "-o", options, f"here:{project.root}", view], check=True)
        mounts.callback(subprocess.run, ["umount", "--lazy", view], check=True)
        enter = f'mount --bind {view} {project.root} && cd {project.root} && exec "$@"'
        return lambda *words: project.spawn(
            ["unshare", "-m", "sh", "-c", enter, "-", ROWPY, *words]
        )

    with contextlib.ExitStack() as mounts:
        yield mount


def test_submitting_again_and_again_queues_each_directory_once(slurm_project, login_node):
    sweep = Sweep(slurm_project, 6, grace=60, follow_up=True)
    for name in sweep.names:
        sweep.behave(name, 'sleep 1.5; touch "$D/out"; sleep 1.5')
    sbatch, rowpy = slurm_project.wrap("sbatch"), login_node("login")
    until = time.monotonic() + 2 * CACHE_SECONDS
    while time.monotonic() < until:
        rowpy("submit", "--action=work").wait()
        assert not counts_by_action(parse_status(rowpy("show", "status").wait().stdout))[
            "work"
        ].failed
    assert sbatch.count == 1
    sweep.assert_each_runs_once()
    seen = counts_by_action(parse_status(rowpy("show", "status").wait().stdout))
    assert seen["work"] == Counts(completed=6)


def test_a_submitter_on_another_login_node_waits_and_then_sees_the_jobs(slurm_project, login_node):
    project, sweep = slurm_project, Sweep(slurm_project, 4)
    project.slurm.pause()
    first, second = login_node("first"), login_node("second")
    first("submit", "-n1").wait()
    second("show", "status").wait()
    gate = project.base / "gate"
    project.wrap("sbatch", f'touch {gate}; while [ -e {gate} ]; do sleep 0.1; done; "$REAL" "$@"')
    holder = first("submit")
    wait_for_file(gate)
    project.wrap("sbatch")
    waiter = second("submit")
    waiter.expect("Waiting for another rowpy")
    gate.unlink()
    holder.wait()
    waiter.wait()
    assert len(project.queue()) == 4
    sweep.assert_each_runs_once()
