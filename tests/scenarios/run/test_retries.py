"""Retries by cause, on Slurm."""

import sys

from tests.scenarios.jobs.steps import (
    GATHER,
    WORK,
    action,
    attempts,
    failure_rows,
    groups,
    hold,
    release,
    run_arguments,
    wait_for_start,
    with_shared,
)
from tests.support.status import Counts
from tests.support.waiting import wait_until

NOTE = """\
echo "$SLURM_MEM_PER_CPU $ACTION_WALLTIME_IN_MINUTES $SLURM_JOB_PARTITION" >> figures-{directory}
"""
# Holds 150 MB in d0 alone. Slurm looks once a second, so under a lower limit it waits for its end.
HUNGRY = f"""{NOTE}[ {{directory}} != d0 ] || {sys.executable} -S -c '
import os, time
held = b"x" * (150 << 20)
time.sleep(300 if int(os.environ["SLURM_MEM_PER_CPU"]) < 200 else 2)
' || exit
{WORK}"""
SMALL = ("resources.memory_per_cpu_mb = 120", "resources.walltime.per_directory = '7m'")


def figures(project, directory):
    return project.read(f"figures-{directory}").splitlines()


def fail_the_node(project):
    node = project.show_job(project.queue()[0].id)["NodeList"]
    project.slurm.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")


def test_a_job_killed_at_120_mb_succeeds_at_240_with_its_walltime_unchanged(any_site):
    project = any_site
    project.workflow(action("a", *SMALL, "retry.attempts = 3", command=HUNGRY))
    project.directories(2)
    project.run(*run_arguments())
    assert figures(project, "d0") == ["120 7 shared", "240 7 shared"]
    assert figures(project, "d1") == ["120 7 shared"]


def test_a_packed_directory_out_of_memory_is_retried_alone_and_its_group_waits(slurm_project):
    packed = action(
        "a", *SMALL, "retry.attempts = 2", "group.parallel = true", command=HUNGRY, size=0
    )
    slurm_project.workflow(packed + action("b", after="a", command=GATHER, size=0))
    slurm_project.directories(3)
    hold(slurm_project, "a", "d2")
    run = slurm_project.start(*run_arguments())
    slurm_project.wait_for_status("a", Counts(completed=1, submitted=1, eligible=1, failed=1))
    release(slurm_project, "a", "d2")
    run.wait()
    assert figures(slurm_project, "d0") == ["120 7 shared", "240 7 shared"]
    assert figures(slurm_project, "d1") == figures(slurm_project, "d2") == ["120 7 shared"]
    assert groups(slurm_project, "b") == ["d0 d1 d2"]


def test_the_partition_is_chosen_again_and_growth_stops_at_the_largest(slurm_project):
    clusters = with_shared("memory_per_cpu_mb = 60").replace(
        "prevent_auto_select = true", "memory_per_cpu_mb = 130"
    )
    slurm_project.clusters(clusters)
    slurm_project.workflow(action("a", SMALL[1], "retry.attempts = 9", command=HUNGRY))
    slurm_project.directories(1)
    result = slurm_project.run(*run_arguments(), code=1)
    assert figures(slurm_project, "d0") == ["60 7 shared", "120 7 debug", "130 7 debug"]
    assert "No partition allows 'a' more" in result.stderr
    assert "out of memory" in failure_rows(result)["a", "d0"]


def test_a_later_submit_uses_the_raised_figures(slurm_project):
    retry = "retry = {attempts = 2, memory_factor = 2.5}"
    slurm_project.workflow(action("a", *SMALL, retry, command=HUNGRY))
    slurm_project.directories(1)
    slurm_project.run("submit", "--yes")
    slurm_project.drain()
    script = slurm_project.run("submit", "--dry-run").lines
    assert {"#SBATCH --mem-per-cpu=300M", "#SBATCH --time=7"} <= set(script)


def test_a_node_failure_is_retried_unchanged(slurm_project):
    settings = (*SMALL, "retry.attempts = 2", "needs.requeue = false")
    slurm_project.workflow(action("a", *settings, command=NOTE + WORK))
    slurm_project.directories(1)
    hold(slurm_project, "a", "d0")
    run = slurm_project.start(*run_arguments())
    wait_for_start(slurm_project, "a", "d0")
    fail_the_node(slurm_project)
    wait_until(lambda: attempts(slurm_project, "a", "d0") == [1, 2], "the second attempt")
    release(slurm_project, "a", "d0")
    run.wait()
    assert figures(slurm_project, "d0") == ["120 7 shared"] * 2


def test_a_node_failure_during_the_setup_is_retried_too(slurm_project):
    setup = "submit_options.sandbox.setup = '[ -e set-up ] || { touch set-up; sleep 300; }'"
    slurm_project.workflow(action("a", setup, "retry.attempts = 2", "needs.requeue = false"))
    slurm_project.directories(1)
    run = slurm_project.start(*run_arguments())
    wait_until((slurm_project.root / "set-up").exists, "the setup")
    fail_the_node(slurm_project)
    assert "Ran 2 jobs." in run.wait().stderr


def test_a_job_that_vanishes_unstarted_is_retried_within_its_attempts(slurm_project):
    slurm_project.workflow(action("a", "retry = {attempts = 3, grace = '0s'}"))
    slurm_project.directories(1)
    sbatch = slurm_project.wrap("sbatch", 'echo "9000$CALL"')
    assert "lost" in failure_rows(slurm_project.run(*run_arguments(), code=1))["a", "d0"]
    assert sbatch.count == 3


def test_a_job_cancelled_before_it_starts_is_not_retried(slurm_project):
    slurm_project.workflow(action("a", "retry = {attempts = 3, grace = '0s'}"))
    slurm_project.directories(1)
    slurm_project.slurm.pause()
    run = slurm_project.start(*run_arguments())
    slurm_project.slurm.run("scancel", wait_until(slurm_project.queue, "the job")[0].id)
    assert "cancelled" in failure_rows(run.wait(code=1))["a", "d0"]
