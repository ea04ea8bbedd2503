"""A submit_whole group that is not whole is left out, and the rest goes on."""

import json

import pytest

from tests.scenarios.jobs.steps import GATHER, action, groups

LACKS = "'b' has submit_whole, and the group of 'd0' would lack d1 (waiting)."


def make(project):
    """Of b's groups, the first lacks d1. Its other two, and those of c, are eligible."""
    project.env.setdefault("ROW_CLUSTER", "none")
    whole = action("b", "group.submit_whole = true", after="a", command=GATHER, size=2)
    project.workflow(action("a") + whole + action("c", command=GATHER, size=0))
    for name in project.directories(5):
        if name != "d1":
            project.write(f"workspace/{name}/a")
    return project


def data(project, *arguments, code=0):
    return json.loads(project.run(*arguments, "--json", code=code).stdout)


def test_the_other_groups_and_actions_are_submitted_and_the_exit_code_is_1(anywhere):
    messages = make(anywhere).run("submit", "--yes", code=1).stderr
    if hasattr(anywhere, "drain"):
        anywhere.drain()
    assert LACKS in messages and messages.endswith("The plan leaves out 1 partial group.\n")
    assert groups(anywhere, "b") == ["d2 d3", "d4"]
    assert len(anywhere.having("a")) == len(anywhere.having("c")) == 5
    anywhere.run("submit", "--yes")


@pytest.mark.parametrize(("options", "code"), [(["--dry-run"], 1), ([], 1), (["--chain"], 0)])
def test_json_lists_it(project, options, code):
    plan = data(make(project), "submit", "-a", "b", *options, code=code)
    assert [job["directories"] for job in plan["jobs"]] == [["d2", "d3"], ["d4"]]
    assert len(plan["submitted"]) == (0 if "--dry-run" in options else 2)
    [reason] = plan["left_out"]
    assert reason.startswith(LACKS)


def test_a_dry_run_prints_the_other_scripts(project):
    result = make(project).run("submit", "--dry-run", "-a", "b", code=1)
    assert result.stdout.count("#!/") == 2 and LACKS in result.stderr


def test_each_missing_member_has_its_cause(project):
    project.workflow(action("a", "group.submit_whole = true", size=0))
    project.directories(4)
    project.write("workspace/d1/a")
    messages = project.run("submit", "d0", "d1", "--cluster=none", code=1).stderr
    assert "lack d1 (completed) and d2, d3 (not selected). To run it, `rowpy redo" in messages
    assert project.having("ran-a") == []


def test_explain_agrees_with_submit(project):
    left_out = data(make(project), "submit", "--dry-run", code=1)["left_out"]
    [explained] = data(project, "explain", "b", "d0")["actions"]
    assert (explained["left_out"], explained["group_size"]) == (left_out, 2)
    assert explained["directory"]["reasons"][-1] == f"submit leaves it out: {left_out[0]}"
    assert f"Left out: {LACKS}" in project.run("explain", "b").stdout
    assert "submit_whole" not in project.run("explain", "b", "d2").stdout
    assert data(project, "explain", "b", "d4")["actions"][0]["group_size"] == 1
