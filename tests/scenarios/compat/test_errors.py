"""A mistake in any file gives one message, and nothing is submitted."""

import pytest

from tests.scenarios.compat.steps import VALUES, action, site

WORKFLOW = VALUES + action("good") + action("other")
VALUE = "workspace/d1/value.json"
CLUSTERS = "../home/.config/row/clusters.toml"
LAUNCHERS = "../home/.config/row/launchers.toml"
MISTAKES = {
    "misspelt key": (
        "workflow.toml",
        WORKFLOW + "group.maximum_sise = 1",
        "action[1].group (in 'other'): unknown key 'maximum_sise'. Did you mean 'maximum_size'?",
    ),
    "wrong type": (
        "workflow.toml",
        WORKFLOW + 'launchers = "mpi"',
        """launchers (in 'other'): wanted an array, found "mpi". Write ["mpi"].""",
    ),
    "broken TOML": ("workflow.toml", "\n[workspace", "line 2: not valid TOML"),
    "broken JSON": (VALUE, '{\n"t": }', "line 2"),
    "empty value file": (VALUE, "", "empty"),
    "missing value file": (VALUE, None, "value_file"),
    "cluster key": (CLUSTERS, site("gpu_per_node = 4"), "Did you mean 'gpus_per_node'?"),
    "launcher key": (LAUNCHERS, "[x.default]\nexe = 'x'", "x.default: unknown key 'exe'"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_one_message_names_the_file_and_the_cause(project, mistake):
    path, text, cause = MISTAKES[mistake]
    project.clusters(site(""))
    project.workflow(WORKFLOW)
    project.directories({"d0": {}, "d1": {}})
    file = project.write(path, text or "").resolve()
    if text is None:
        file.unlink()
    sbatch = project.wrap("sbatch", "echo 1")
    project.wrap("squeue", "")
    result = project.run("submit", code=1)
    assert result.stderr.startswith(f"error: {file}")
    assert result.stderr.count("error: ") == 1
    assert cause in result.stderr
    assert (result.stdout, sbatch.count) == ("", 0)


def test_control_characters_in_a_mistake_stay_text(project):
    project.workflow('"\\u001b[2J" = 1')
    assert "unknown key '\\x1b[2J'" in project.run("show", "status", code=1).stderr


def test_braces_that_read_as_a_pointer_can_be_kept_as_text(project):
    project.workflow("""
        workspace.value_file = "value.json"
        [[action]]
        name = "trim"
        command = "echo {directory} | sed '/a/{/b/d}'"
    """)
    project.directories({"a": {}})
    assert "To keep it as text, write \\{/b/d}." in project.run("submit", code=1).stderr
