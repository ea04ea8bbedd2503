"""One product for a group."""

import shutil

import pytest

from tests.support.status import Counts

BUILD = """
[[action]]
name = "build"
command = "echo built >> builds; cp source program"
shared_products = ["program"]
shared_inputs = ["source"]
[[action]]
name = "use"
command = "cp program workspace/{directory}/out"
products = ["out"]
shared_inputs = ["program"]
previous_actions = ["build"]
"""


def test_a_summary_is_made_again_over_all_its_members(study):
    project = study.project
    for name in "de":
        study.add(name, {"T": 1, "kind": "x"})
    assert study.stale("mean")["a"] == "2 members joined"
    assert project.status()["mean"] == Counts(completed=1, waiting=4, stale=4)
    assert "Left out" not in project.run("submit", "d").stderr
    assert "its group waits for d, e" in project.run("explain", "mean", "a").stdout
    assert study.run().count("mean x") == 1
    assert [f"in {name}" in project.read("means/x") for name in "abcde"].count(True) == 4
    for name in "abde":
        shutil.rmtree(project.workspace / name)
    study.add("f", {"T": 1, "kind": "x"})
    assert study.stale("mean") == {"f": "1 member joined; 4 members left"}


def test_a_failed_summary_does_not_count_in_any_copy(study):
    project = study.project
    project.run("redo", "-a", "mean", "a")
    project.write("means/fail-mean")
    assert study.run(code=1) == ["mean x"]
    expected = Counts(completed=1, eligible=2, failed=2)
    assert project.status()["mean"] == expected
    shutil.rmtree(project.root / ".rowpy")
    assert project.status()["mean"] == expected
    project.run("accept")
    assert (project.status()["mean"], study.leftovers()) == (Counts(completed=3), [])


def test_a_program_is_built_once_however_many_directories_are_added(anywhere):
    def chain(*more):
        anywhere.run("submit", "--chain", *more)
        anywhere.wait_for_status("use", Counts(completed=len(list(anywhere.workspace.iterdir()))))
        return anywhere.read("builds").count("built")

    anywhere.workflow(BUILD)
    anywhere.write("source", "one")
    anywhere.directories(2)
    assert chain() == 1
    anywhere.directories(3)
    assert chain() == 1
    anywhere.write("source", "two")
    assert chain("--update") == 2
    assert {anywhere.read(f"workspace/d{n}/out") for n in range(3)} == {"two"}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('["means/{/kind}"]', '["all"]', "The groups of 'a' and 'c' would both write all"),
        ('["means/{/kind}"]', '["{/T}"]', "may only hold the pointers in group.sort_by"),
        ('["means/{/kind}"]', '["../up"]', "is not inside the project"),
        ('["means/{/kind}"]', '["new/{/kind}"]\nproducts = ["x"]', "products or shared_products"),
        ("mean0 ", "{directory} ", "runs once for a whole group"),
    ],
)
def test_mistakes(study, old, new, said):
    study.edit(old, new)
    assert said in study.project.run("submit", "--update", code=1).stderr


def test_a_value_cannot_lead_a_path_elsewhere(study):
    study.project.directories({"c": {"T": 1, "kind": "../y"}})
    assert "cannot be part of a file's name" in study.project.run("submit", code=1).stderr
