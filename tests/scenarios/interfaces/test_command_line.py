"""What every command shares: global options, errors, pipes, --where and odd text."""

import pytest

import rowpy
from tests.support.small_workflow import make_sweep
from tests.support.status import Counts

ESCAPE = "\x1b"


@pytest.mark.parametrize(
    ("line", "variable", "cluster"),
    [
        ("--cluster anvil show cluster", None, "anvil"),
        ("show --cluster anvil cluster", "delta", "anvil"),
        ("--cluster delta show cluster --cluster=anvil", None, "anvil"),
        ("show cluster", "delta", "delta"),
        ("show cluster", "", "none"),
    ],
)
def test_a_global_option_stands_anywhere_and_outranks_its_variable(
    project, line, variable, cluster
):
    assert project.run(*line.split(), "--short", env={"ROW_CLUSTER": variable}).lines == [cluster]


def test_rows_own_global_options_are_accepted(sweep):
    options = ["--io-threads", "2", "--no-progress", "--clear-progress", "-vv", "--color", "never"]
    result = sweep.run(*options, "show", "directories", *options)
    assert result.lines == ["a", "b", "c"]
    assert str(sweep.root) in result.stderr


@pytest.mark.parametrize(
    "name", ["ROW_COLOR", "ROW_NO_PROGRESS", "ROW_YES", "ROW_IO_THREADS", "ROW_CACHED"]
)
def test_a_bad_variable_is_named(sweep, name):
    result = sweep.run("submit", env={name: "perhaps"}, code=None)
    assert (result.returncode > 0, name in result.stderr) == (True, True)
    assert sweep.having("out.dat") == []


def test_quiet_hides_remarks_and_then_warnings(sweep):
    def said(*flags):
        return sweep.run(*flags[:1], "show", "directories", "zz", *flags[1:]).stderr.splitlines()

    assert said() == ["warning: Not in the workspace: 'zz'.", "No matches."]
    assert said("-q") == ["warning: Not in the workspace: 'zz'."]
    assert said("-q", "-q") == []


def test_help_and_version_need_no_project(project):
    assert project.run("show", "status", "-V").lines == [f"rowpy {rowpy.__version__}"]
    assert project.run("help", "show", "status") == project.run("show", "status", "-h")
    assert "...\n" not in project.run("help").stdout.partition("Commands:")[2]
    assert "Commands:" in project.run(code=2).stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sbumit", "Did you mean 'submit'?"),
        ("status", "Did you mean 'show status'?"),
        ("show status --colour", "See `rowpy show status --help`."),
        ("show status --all --waiting", "contradict"),
        ("show graph --mermaid --json", "contradict"),
        (f"{ESCAPE}[2J", r"'\x1b[2J'"),
    ],
)
def test_a_mistake_in_the_command_line(project, line, words):
    result = project.run(*line.split(), code=2)
    assert result.stderr.startswith("error: ")
    assert words in result.stderr


@pytest.mark.parametrize(
    "line", ["-h", "show status", "show directories --json", "show status --watch", "show schema"]
)
def test_a_closed_pipe_ends_quietly(sweep, line):
    result = sweep.shell(f"exec > >(:); wait $!; rowpy {line}")
    assert result.stderr == ""


def test_a_full_disk_under_stdout_is_an_error(sweep):
    result = sweep.shell("rowpy show status > /dev/full", code=1)
    assert result.stderr == "error: No space left on device.\n"


def test_closed_streams_do_no_harm(sweep):
    sweep.shell("rowpy submit a <&- >&- 2>&- && rowpy show status - <&-")
    assert sweep.status()["simulate"] == Counts(completed=1, eligible=2)


def test_where_narrows_every_command_that_takes_directories(sweep):
    def run(line, condition, code=0):
        return sweep.run(*line.split(), "--where", condition, code=code)

    assert run("show directories --where /t>1", "/code == 0").lines == ["c"]
    assert run("show directories a b", "/t >= 1.5").lines == ["b"]
    assert sweep.status("--where", "/t != 1")["simulate"] == Counts(eligible=2)
    assert run("show graph", "/t < 1.5").lines[0].endswith(" 1 eligible")
    assert "1 directory" in run("scan", "/t <= 1").stderr
    run("submit", "/code == 3", code=1)
    run("run", "/t == 2")
    assert sweep.read("ran") == "b\nc\n"
    assert "0 failed marks" in run("clean --failed", "/t == 2").stderr
    assert "1 failed mark" in run("clean --failed", "/t == 1.5").stderr


def test_empty_input_selects_nothing(sweep):
    sweep.run("submit", "-", input="")
    assert sweep.having("out.dat") == []
    assert sweep.run("show", "directories", "-", input="\ufeffa\r\n\r\nc").lines == ["a", "c"]


def test_control_characters_stay_text(project):
    project.workflow(r"""
        workspace.value_file = "value.json"
        [[action]]
        name = "x\u009b\u202e"
        command = "cat workspace/{directory}/words; false"
        products = ["p"]
    """)
    name = f"d{ESCAPE}[2J\a"
    project.directories({name: f"{ESCAPE}]0;title\a\x9b"})
    project.write(f"workspace/{name}/words", f"{ESCAPE}[31m\x9b\b\n")
    action = "x\x9b\u202e"
    for command in [
        ["run"],
        ["show", "status"],
        ["show", "graph"],
        ["show", "graph", "--mermaid"],
        ["show", "actions"],
        ["show", "directories"],
        ["show", "directories", "-a", action, "--failed", "--value", ""],
        ["show", "status", "--where", "/absent == 1"],
        ["explain", action, name],
        ["logs", name],
        ["report"],
        ["submit", "--dry-run"],
    ]:
        result = project.run(*command, code=None)
        said = result.stdout + result.stderr
        assert "\\" in said or "#92;" in said, command
        assert said.replace("\n", "").isprintable(), command


def test_an_argument_that_is_not_utf8(sweep):
    result = sweep.run("show", "status", "--where", "/caf\udce9 == 1", code=1)
    assert "is not UTF-8 text" in result.stderr


def test_where_narrows_jobs(slurm_project):
    project = make_sweep(slurm_project)
    project.slurm.pause()
    project.run("submit")
    a, b, c = sorted(job.id for job in project.queue())
    assert project.run("show", "jobs", "--short", "--where", "/t > 1").lines == [b, c]
    project.run("cancel", "--yes", "--where", "/t > 1")
    assert [job.id for job in project.queue()] == [a]
