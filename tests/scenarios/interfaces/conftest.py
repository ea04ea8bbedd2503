"""A small workflow, and the Python API on a test's project."""

import os
from unittest import mock

import pytest

import rowpy

SWEEP = """
    [workspace]
    value_file = "value.json"

    [default.action]
    group.maximum_size = 1
    retry.grace = 0

    [[action]]
    name = "simulate"
    command = "echo {directory} >> ran; (exit {/code}) && touch workspace/{directory}/out.dat"
    products = ["out.dat"]

    [[action]]
    name = "analyse"
    command = "touch workspace/{directory}/result"
    products = ["result"]
    previous_actions = ["simulate"]
"""


def make_sweep(project, more=""):
    """Directories a, b and c. `simulate` fails in b."""
    project.workflow(SWEEP + more)
    project.directories(
        {"a": {"t": 1, "code": 0}, "b": {"t": 1.5, "code": 3}, "c": {"t": 2, "code": 0}}
    )
    return project


@pytest.fixture
def sweep(project):
    return make_sweep(project)


@pytest.fixture
def open_api():
    """Opens a test's project in this process, which takes on that project's environment."""
    with mock.patch.dict(os.environ):

        def open_project(project, **options):
            kept = {name: value for name, value in os.environ.items() if "PYTEST" in name}
            os.environ.clear()
            os.environ.update(project.env | kept)
            return rowpy.Project.open(project.root, **options)

        yield open_project
