"""What `show` prints of the configuration reads back, and meets its schema."""

import json

import pytest
from jsonschema import Draft202012Validator

from rowpy.config.launchers import all_launchers
from rowpy.config.schemas import FILE_TYPES, json_schema
from rowpy.config.sites import all_clusters
from rowpy.config.workflow import load_workflow
from tests.unit.config.test_export import WORKFLOW, complaints


def test_shown_actions_are_a_workflow_with_the_same_actions(project):
    project.workflow(WORKFLOW)
    actions = load_workflow(str(project.root)).actions
    shown = project.run("show", "actions").stdout
    assert "command = '''\necho 'one' \\\n" in shown
    assert "from" not in shown
    project.workflow(shown)
    assert load_workflow(str(project.root)).actions == actions
    assert complaints("workflow", shown) == []


def test_show_actions_takes_a_pattern_and_prints_names_or_json(project):
    project.workflow(WORKFLOW)
    assert project.run("show", "actions", "--short").lines == ["first", "second"]
    [second] = json.loads(project.run("show", "actions", "-a", "s*", "--json").stdout)["actions"]
    assert (second["name"], second["retry"]) == ("second", {"attempts": 3, "grace": "0s"})
    assert project.run("show", "actions", "-a", "third").stdout == ""


def test_all_clusters_are_shown_as_a_valid_file(home):
    built_in, shown = all_clusters(), home.run("show", "cluster", "--all").stdout
    home.clusters(shown)
    assert all_clusters() == built_in * 2
    assert complaints("clusters", shown) == []


def test_all_launchers_are_shown_as_a_valid_file(home):
    home.launchers('["my box".default]\n["my box"."a.b"]\nexecutable = "box"')
    launchers, shown = all_launchers(), home.run("show", "launchers", "--all").stdout
    home.launchers(shown)
    assert all_launchers() == launchers
    assert complaints("launchers", shown) == []


@pytest.mark.parametrize("file", FILE_TYPES)
def test_the_printed_schema_is_valid(project, file):
    schema = json.loads(project.run("show", "schema", file).stdout)
    Draft202012Validator.check_schema(schema)
    assert schema == json_schema(file)
