import pytest

from tests.compat.steps import action, dry_run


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
