"""A directory that a step does not include, and that a later step waits for."""

import json

import pytest

from tests.scenarios.jobs.steps import VALUES, action, run_arguments

GAP = "None of the actions named 'a' includes 1 directory (two)"


def include(operator, number=2, pointer="/n"):
    return f'group.include = [{{condition = ["{pointer}", "{operator}", {number}]}}]'


HALVES = action("a", include("<")) + action("a", include(">"))
LATER = action("b", after="a") + action("c", after="b")


def make(project, text):
    project.env.setdefault("ROW_CLUSTER", "none")
    project.workflow(VALUES + text)
    project.directories({"one": {"n": 1}, "two": {"n": 2}, "three": {"n": 3}})
    return project


def reasons(project, name, directory):
    [explained] = json.loads(project.run("explain", name, directory, "--json").stdout)["actions"]
    return "\n".join(explained["directory"]["reasons"])


def test_run_does_the_rest_names_the_directory_and_fails(anywhere):
    make(anywhere, HALVES + LATER)
    for _ in range(2):  # also with nothing to start
        messages = anywhere.run(*run_arguments(), code=1).stderr
        assert f"Left out: {GAP}, so 'b', 'c' would wait" in messages
    assert anywhere.having("c") == ["one", "three"]


@pytest.mark.parametrize("command", ["show status", "submit", "submit --chain", "submit -a c"])
def test_status_and_submit_warn(project, command):
    assert make(project, HALVES + LATER).run(*command.split()).stderr.count(f"warning: {GAP}") == 1


def test_explain_follows_it_through_later_steps(project):
    make(project, HALVES + LATER)
    for name in "bc":
        said = reasons(project, name, "two")
        assert "none of the actions named 'a' includes it" in said and "/n > 2" in said
        assert "for ever" not in reasons(project, name, "one")


@pytest.mark.parametrize("arguments", [["one", "three"], ["--where", "/n != 2"], ["-a", "a"]])
def test_it_does_not_concern_a_run_that_is_about_other_work(project, arguments):
    assert GAP not in make(project, HALVES + LATER).run(*run_arguments(*arguments)).stderr


@pytest.mark.parametrize(("product", "last"), [("a", "b"), ("b", "c")])
def test_products_that_are_there_close_the_gap(project, product, last):
    make(project, HALVES + LATER).write(f"workspace/two/{product}")
    assert GAP not in project.run(*run_arguments()).stderr
    assert "two" in project.having(last)


def test_one_actions_filter_is_mentioned_and_is_no_failure(project):
    make(project, action("a", include("!=")) + LATER)
    assert "warning" not in project.run("show", "status").stderr
    messages = project.run(*run_arguments()).stderr
    assert "'a' does not include 1 directory (two), so 'b', 'c' will not run there." in messages
    assert "warning" not in messages
    assert "because 'a' does not include it" in reasons(project, "c", "two")


def test_a_filter_further_on_is_the_cause_for_the_steps_after_it(project):
    make(project, HALVES + action("b", include("!="), after="a") + action("c", after="b"))
    messages = project.run(*run_arguments()).stderr
    assert "'b' does not include 1 directory (two), so 'c'" in messages and GAP not in messages


@pytest.mark.parametrize("command", ["show status", "submit", "run"])
def test_a_directory_that_no_action_includes_is_a_warning(project, command):
    make(project, HALVES + action("b", include("!="), after="a"))
    assert f"warning: {GAP}, nor does any other action" in project.run(*command.split()).stderr


def test_a_directory_that_is_for_an_unrelated_action_is_no_gap(project):
    make(project, HALVES + action("other", include("==")))
    assert "warning" not in project.run(*run_arguments()).stderr


def test_a_broken_include_of_an_action_that_is_not_asked_about_is_no_error(project):
    make(project, HALVES + action("other", include("==", pointer="/absent")))
    assert project.run("show", "status", "-a", "a").stderr == ""
    assert "/absent" in project.run("show", "status", code=1).stderr
