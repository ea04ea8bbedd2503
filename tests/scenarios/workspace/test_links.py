"""Symbolic links in the workspace."""

import pytest

from tests.scenarios.jobs.steps import action
from tests.support.status import Counts


@pytest.fixture
def linked(project):
    project.workflow(action("a"))
    project.directories(["real"])
    project.write("elsewhere/one/keep")
    (project.workspace / "far").symlink_to("../elsewhere/one")
    return project


def test_a_link_to_a_directory_is_a_directory(linked):
    (linked.workspace / "file").symlink_to("../workflow.toml")
    assert "warning" not in linked.run("run", "workspace/far/", "--cluster=none").stderr
    assert (linked.root / "elsewhere/one/a").exists()
    assert linked.status()["a"] == Counts(completed=1, eligible=1)


@pytest.mark.parametrize(("target", "own_name"), [("real", "real"), ("../elsewhere/one/", "far")])
def test_two_names_for_one_directory_count_once_and_are_named(linked, target, own_name):
    (linked.workspace / "latest").symlink_to(target)
    for names in ([], ["far", "latest", "real"]):
        listed = linked.run("show", "directories", *names)
        assert listed.lines == ["far", "real"]
        assert f"'latest' is '{own_name}'" in listed.stderr


@pytest.mark.parametrize("options", [[], ["--cached"]])
def test_a_link_is_named_while_it_leads_nowhere(linked, options):
    linked.status()
    (linked.root / "elsewhere").rename(linked.root / "unmounted")
    listed = linked.run("show", "directories", *options)
    assert listed.lines == ["real"]
    assert "lead nowhere" in listed.stderr and "'far'" in listed.stderr
    (linked.root / "unmounted").rename(linked.root / "elsewhere")
    assert linked.run("show", "directories", *options).lines == ["far", "real"]
