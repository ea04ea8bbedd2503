"""The manual names what the program has, and its links resolve."""

import inspect
import re
import shlex

import click
import pytest

import rowpy
from rowpy.cli.root import root_group
from tests.support.pages import DOCS, REPOSITORY, page, section


def commands(group=None, path=()):
    """Each command, by the words that name it. The root's are ()."""
    group = group or root_group()
    found = {path: group}
    for name in group.list_commands(None) if isinstance(group, click.Group) else ():
        found |= commands(group.get_command(None, name), (*path, name))
    return found


def options_of(command):
    options = [param for param in command.params if isinstance(param, click.Option)]
    return {name for option in options for name in option.opts}


def options_in(text):
    return set(re.findall(r"`(--?[A-Za-z][\w-]*)", text))


COMMANDS = commands()
GLOBAL = options_of(COMMANDS[()])


def test_the_global_options_are_documented():
    documented = options_in(section("reference/commands.md", "Global options"))
    assert documented - {"--yes"} == GLOBAL | {"-h", "--help"}


@pytest.mark.parametrize("path", [p for p in COMMANDS if p not in ((), ("show",))], ids=" ".join)
def test_each_command_is_documented_with_its_own_options(path):
    documented = options_in(section("reference/commands.md", " ".join(path)))
    assert documented - GLOBAL == options_of(COMMANDS[path]) - GLOBAL


def test_every_variable_is_documented():
    source = "".join(path.read_text() for path in (REPOSITORY / "rowpy").rglob("*.py"))
    used = set(re.findall(r'"(ROW_[A-Z_]+)"', source))
    assert used == set(re.findall(r"`(ROW_[A-Z_]+)`", page("reference/commands.md")))


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_each_help_has_an_example_that_parses(path):
    command = COMMANDS[path]
    assert "Example: rowpy " + " ".join(path) in click.Context(command).get_help()
    words = shlex.split(re.split(r" && | > [\w.]+$", command.epilog)[0])[2:]
    named = max((p for p in COMMANDS if p == tuple(words[: len(p)])), key=len)
    COMMANDS[named].make_context("rowpy", words[len(named) :]).close()


def test_the_api_is_documented():
    text = page("reference/api.md")
    for name in rowpy.__all__:
        assert re.search(rf"`(rowpy\.)?{name}\b", text), name
    for kind in (rowpy.Project, rowpy.Plan):
        for name in (name for name in vars(kind) if not name.startswith("_")):
            member = getattr(kind, name)
            arguments = inspect.signature(member).parameters if callable(member) else ()
            for word in {name, *arguments} - {"self"}:
                assert re.search(rf"`[^`]*\b{word}\b", text), f"{kind.__name__}.{name}: {word}"


def prose_of(path):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", path.read_text(encoding="utf-8"))


def anchors_of(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_resolve():
    broken = []
    for path in [
        *REPOSITORY.glob("*.md"),
        *DOCS.rglob("*.md"),
        *REPOSITORY.glob("examples/*/*.md"),
    ]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(path)):
            file, _, anchor = link.partition("#")
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{path.relative_to(REPOSITORY)}: {link}")
    assert not broken, "\n".join(broken)
