"""Tab completion, typed into real shells."""

import shutil

import pytest

from tests.support.pages import section

STARTS = {
    "bash": ["bash", "--norc"],
    "zsh": ["zsh", "--no-rcs"],
    "fish": ["fish", "--no-config"],
}
TYPED = {
    "rowpy su": "submit",
    "rowpy show gr": "graph",
    "rowpy submit --dr": "--dry-run",
    "rowpy --cluster anv": "anvil",
    "rowpy explain tw": "two words",
    "rowpy submit --action=tw": "--action=two words",
    "rowpy submit T=1,": "T=1,P=2:x",
    "rowpy submit a i": "it's $(touch oops)",
    "rowpy submit 'i": "it's $(touch oops)",
    "true | rowpy logs workspace/T": "workspace/T=1,P=2:x",
}


@pytest.mark.parametrize("shell", STARTS)
def test_tab_gives_each_name_as_one_word(project, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    project.workflow('[[action]]\nname = "two words"\ncommand = "true {directory}"')
    project.directories(["T=1,P=2:x", "it's $(touch oops)"])
    rowpy = shutil.which("rowpy", path=project.env["PATH"])
    project.wrap(
        "rowpy",
        f"""
        [[ ! $COMPLETE$_ROWPY_COMPLETE ]] || exec {rowpy} "$@"
        printf '%s\\n' "${{*: -1}}" >> words
        echo "ran $(wc -l < words | tr -d ' ')."
    """,
    )
    row = next(
        line
        for line in section("reference/commands.md", "Completion").splitlines()
        if f"| {shell} " in line
    )
    hook = row.split("`")[1].replace("\\|", "|")
    terminal = project.spawn(STARTS[shell], terminal=True)
    before = "autoload -U compinit; compinit -u -D; " if shell == "zsh" else ""
    terminal.type(f"{before}{hook}; rowpy ready\n")
    terminal.expect("ran 1.")

    for number, line in enumerate(TYPED, 2):
        terminal.type(f"{line}\t\n")
        terminal.expect(f"ran {number}.")

    words = [word.rstrip("/") for word in project.read("words").splitlines()[1:]]
    assert words == list(TYPED.values())
    assert not (project.root / "oops").exists()


def test_outside_a_project_there_are_no_names_and_no_noise(project):
    result = project.run("rowpy submit -a ", "", env={"_ROWPY_COMPLETE": "bash"})
    assert (result.stdout, result.stderr) == ("", "")


def test_an_unknown_shell(project):
    assert "bash, zsh, fish" in project.run(env={"COMPLETE": "csh"}, code=2).stderr
