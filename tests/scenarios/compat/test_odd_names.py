"""Names and values stay text, wherever their placeholders stand, on both schedulers."""

import pytest

from tests.scenarios.compat.steps import VALUES, action
from tests.support.status import Counts
from tests.unit.config.quoting_contexts import ODD_NAMES, garbled, printing


@pytest.fixture(params=["project", pytest.param("slurm_project", marks=pytest.mark.slurm)])
def anywhere(request):
    return request.getfixturevalue(request.param)


def submit_and_wait(project, *arguments):
    project.run("submit", *arguments)
    if hasattr(project, "drain"):
        project.drain()


def read(project, name, file):
    return (project.workspace / name / file).read_bytes().decode()


@pytest.mark.parametrize(
    ("keys", "arguments"),
    [("group.maximum_size = 4", []), ("group.maximum_size = 1", ["--no-array"])],
    ids=["groups", "a job each"],
)
def test_each_name_and_value_arrives_whole(anywhere, keys, arguments):
    project, values = anywhere, dict(zip(ODD_NAMES, reversed(ODD_NAMES)))
    command = "\n".join(
        f"{{\n{printing(placeholder)}\n}} >> {{workspace_path}}/{{directory}}/{file}"
        for placeholder, file in [("{directory}", "name"), ("{/v}", "value")]
    )
    project.workflow(VALUES + action(command=command, more=keys, products='["name", "value"]'))
    project.directories({name: {"v": value} for name, value in values.items()})
    submit_and_wait(project, *arguments)
    for name, value in values.items():
        assert garbled(read(project, name, "name"), name) == {}
        assert garbled(read(project, name, "value"), value) == {}
    assert project.status()["a"] == Counts(completed=len(values))
    assert list(project.base.rglob("x")) == []


def test_directories_gives_one_word_for_each_name(anywhere):
    command = """printf '%s\\0' {directories} "{directories}" > seen"""
    anywhere.workflow(action(command=command))
    anywhere.directories(ODD_NAMES)
    submit_and_wait(anywhere)
    assert anywhere.read("seen").split("\0")[:-1] == sorted(ODD_NAMES) * 2


def test_the_action_and_the_workspace_may_have_odd_names_too(anywhere):
    name = "$(touch x) #1 é%j/\\"
    command = 'echo "$ACTION_NAME" > {workspace_path}/{directory}/out'
    anywhere.workflow('workspace.path = "it\'s *"' + action(name, command))
    (anywhere.root / "it's */d0").mkdir(parents=True)
    submit_and_wait(anywhere)
    assert anywhere.read("it's */d0/out") == name + "\n"
    assert list(anywhere.base.rglob("x")) == []


@pytest.mark.parametrize(
    ("command", "value", "cause"),
    [
        ("echo $(({/v} + 1))", "a[$(touch x)]", "whole numbers"),
        ("echo ${PATH:{/v}}", "a[$(touch x)]", "whole numbers"),
        ("echo {/v}", "a\0b", "NUL"),
    ],
)
def test_a_value_that_cannot_stay_text_is_refused(project, command, value, cause):
    project.workflow(VALUES + action(command=command + " {directory}"))
    project.directories({"d0": {"v": value}})
    assert cause in project.run("submit", code=1).stderr
    assert not (project.root / "x").exists()
