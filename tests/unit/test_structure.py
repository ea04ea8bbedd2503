"""Rules for the source that import-linter cannot hold."""

import ast
from pathlib import Path

import pytest

import rowpy
from rowpy.schedulers import NAMES
from rowpy.schedulers.local import LocalScheduler
from rowpy.schedulers.slurm import SlurmScheduler

PACKAGE = Path(rowpy.__file__).parent
SCHEDULERS = {*NAMES, LocalScheduler.title, SlurmScheduler.title}


def names_a_scheduler(node):
    """In a comparison or a `case`. "bash" is also a shell, and what holds one is called `shell`."""
    if not isinstance(node, ast.Compare | ast.MatchValue):
        return False
    parts = list(ast.walk(node))
    words = {part.value for part in parts if isinstance(part, ast.Constant)}
    about_a_shell = any(isinstance(part, ast.Name) and part.id == "shell" for part in parts)
    return bool(words & SCHEDULERS) and not about_a_shell


def uses_id(node):
    """Any call, since a key may be made far from its dict. An id is reused when its object dies."""
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "id"


def places(offends, paths):
    return [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in sorted(paths)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if offends(node)
    ]


def test_only_schedulers_asks_which_scheduler_it_has():
    outside = set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("schedulers/**/*.py"))
    assert places(names_a_scheduler, outside) == []


def test_no_dict_is_keyed_by_id():
    assert places(uses_id, PACKAGE.rglob("*.py")) == []


@pytest.mark.parametrize(
    ("offends", "source"),
    [
        (names_a_scheduler, 'cluster.scheduler != "bash"'),
        (names_a_scheduler, 'scheduler.title in ("Slurm",)'),
        (names_a_scheduler, 'match name:\n  case "slurm": pass'),
        (uses_id, "kinds[id(action)] = kind"),
    ],
)
def test_an_offender_would_be_found(offends, source):
    assert any(map(offends, ast.walk(ast.parse(source))))
