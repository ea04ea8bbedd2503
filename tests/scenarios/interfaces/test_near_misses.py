"""Settings that are valid, and yet are probably not what was meant."""

import re

import pytest

from tests.scenarios.compat.steps import action, dry_run, site


def warnings(project, cluster, line):
    project.workflow(action(more=line))
    project.directories(1)
    messages = dry_run(project, "--cluster", cluster)[1].splitlines()
    return [message for message in messages if message.startswith("warning: ")]


@pytest.mark.parametrize("name", ["Delta", "detla", "delt"])
def test_a_misspelt_cluster_name_is_pointed_out(project, name):
    [warning] = warnings(project, "delta", f'submit_options.{name}.account = "a"')
    assert warning.endswith("Did you mean submit_options.delta?")


@pytest.mark.parametrize(("cluster", "name"), [("delta", "deltaai"), ("frontera", "frontier")])
def test_another_clusters_options_are_no_mistake(project, cluster, name):
    found = warnings(project, cluster, f'submit_options.{name}.account = "a"')
    assert [warning for warning in found if "submit_options" in warning] == []


def test_a_custom_line_that_repeats_sbatch_is_pointed_out(project):
    [warning] = warnings(project, "delta", 'submit_options.delta.custom = ["#SBATCH --qos=a"]')
    assert "Leave out #SBATCH" in warning


@pytest.mark.parametrize(
    ("key", "written", "ours", "slurms"),
    [
        ("resources.walltime.per_directory", "30:00", "30:00:00", "00:30:00"),
        ("resources.walltime.per_submission", "02:30", "02:30:00", "00:02:30"),
        ("resources.walltime.per_submission", "100:5", "100:05:00", "01:40:05"),
        ("checkpoint.before", "0:05", "00:05:00", "00:00:05"),
        ("retry.grace", "5:00", "05:00:00", "00:05:00"),
    ],
)
def test_a_time_that_slurm_reads_otherwise_is_spelled_out(project, key, written, ours, slurms):
    [warning] = warnings(project, "none", f'{key} = "{written}"')
    assert warning.startswith(f"warning: {key} of 'a' is \"{written}\", which means ")
    assert re.findall(r'"([0-9:]+)" for', warning) == [ours, slurms]
    for plain in (ours, slurms):
        assert warnings(project, "none", f'{key} = "{plain}"') == []


@pytest.mark.parametrize("written", ["1-12:00", "1d 12:00", "30m", "PT30M"])
def test_other_forms_have_one_reading(project, written):
    assert warnings(project, "none", f'resources.walltime.per_directory = "{written}"') == []


def test_slurm_gets_rows_reading_and_each_action_is_warned_once(slurm_project):
    project, default = slurm_project, 'default.action.resources.walltime.per_submission = "30:00"'
    project.workflow(default + "".join(action(n, more="group.maximum_size = 2") for n in "ab"))
    project.directories(5)
    project.slurm.pause()
    messages = project.run("submit", "--yes").stderr
    assert [line for line in messages.splitlines() if "30:00" in line] == [
        f"warning: resources.walltime.per_submission of '{name}' is \"30:00\", which means "
        "30 hours here, as in row, but 30 minutes to Slurm. "
        'Write "30:00:00" for 30 hours, or "00:30:00" for 30 minutes.'
        for name in "ab"
    ]
    assert project.show_job(project.queue()[0].id)["TimeLimit"] == "1-06:00:00"
    job = project.slurm.run("sbatch", "--parsable", "--time=30:00", "--wrap=true").strip()
    assert project.show_job(job)["TimeLimit"] == "00:30:00"


@pytest.mark.parametrize(
    ("line", "meant"),
    [('resources.walltime.per_directory = "30:00"', 30), ('checkpoint.before = "5:00"', 5)],
)
def test_an_error_that_the_reading_causes_gives_both(project, line, meant):
    project.clusters(site('maximum_walltime = "2h"'))
    project.workflow(action(more=line))
    project.directories(1)
    assert f"but {meant} minutes to Slurm" in project.run("submit", "--dry-run", code=1).stderr


def test_a_partitions_limit_that_was_copied_from_sinfo_is_pointed_out(project):
    project.clusters(site('maximum_walltime = "30:00"'))
    [warning] = warnings(project, "site", "")
    assert "maximum_walltime of partition 'p0'" in warning and "30 minutes to Slurm" in warning
