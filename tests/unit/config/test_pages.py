"""The reference pages agree with the program."""

import re

import pytest

from rowpy.config.durations import parse_duration
from rowpy.config.schemas import json_schema
from tests.scenarios.interfaces.pages import Reader, page, section


@pytest.mark.parametrize("file", ["workflow", "launchers"])
def test_every_key_is_documented(file):
    tables = json_schema(file)["$defs"].values()
    keys = {key for table in tables for key in table.get("properties", ())}
    prose = re.sub(r"(?ms)^```.*?^```", "", page(f"reference/{file}.md"))
    assert keys - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", prose)))) == set()


def test_the_workflow_pages_examples_run(project):
    project.directories({"it's": {"temperature": 2}, "cold": {"temperature": 1}})
    Reader(project).follow(page("reference/workflow.md")).follow(
        page("reference/action-commands.md")
    )
    project.run("submit", "--action", "simulate")
    assert project.read("workspace/it's/out.dat") == "2\n"
    assert project.run("submit").lines == ["averaging it's", "value.json", "out.dat", "value.json"]


def test_the_lengths_of_time_on_the_workflow_page_are_read():
    examples = re.findall(r'`"(.*?)"`', section("reference/workflow.md", "Lengths of time"))
    assert min(map(parse_duration, examples)) == 45 * 60


def test_the_launchers_pages_examples_run(project):
    Reader(project).follow(page("reference/launchers.md"))
