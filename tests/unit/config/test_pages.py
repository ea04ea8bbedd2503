"""The reference pages agree with the program."""

import re

import pytest

from rowpy.config.durations import parse_duration
from rowpy.config.schemas import json_schema
from tests.support.pages import page, section


@pytest.mark.parametrize("file", ["workflow", "launchers"])
def test_every_key_is_documented(file):
    tables = json_schema(file)["$defs"].values()
    keys = {key for table in tables for key in table.get("properties", ())}
    prose = re.sub(r"(?ms)^```.*?^```", "", page(f"reference/{file}.md"))
    assert keys - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", prose)))) == set()


def test_the_lengths_of_time_on_the_workflow_page_are_read():
    examples = re.findall(r'`"(.*?)"`', section("reference/workflow.md", "Lengths of time"))
    assert min(map(parse_duration, examples)) == 45 * 60
