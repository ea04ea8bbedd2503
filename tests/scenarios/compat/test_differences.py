"""Where rowpy differs from row on purpose, as docs/reference/row-differences.md lists it.

Partitions and memory are in test_partitions.py, job arrays and srun in test_on_slurm.py, and
quoting in test_odd_names.py.
"""

import json

import pytest

from tests.scenarios.compat.steps import MAKE_OUT, VALUES, action, dry_run, names, site
from tests.support.status import Counts

HOT = 'group.include = [{condition = ["/t", ">", 1]}]'


def test_status_follows_values_products_and_the_products_key(project):
    project.workflow(VALUES + action(more=HOT))
    project.directories({"d0": {"t": 2}, "d1": {"t": 0}})
    assert project.status()["a"] == Counts(eligible=1)
    project.directories({"d1": {"t": 3}})
    assert project.status()["a"] == Counts(eligible=2)
    project.run("submit")
    (project.workspace / "d0/out").unlink()
    assert project.status()["a"] == Counts(completed=1, eligible=1)
    project.workflow(VALUES + action(more=HOT, products='["out", "more"]'))
    assert project.status()["a"] == Counts(eligible=2)


@pytest.mark.parametrize("ending", ["false", "kill -KILL $BASHPID"])
def test_products_of_a_failed_or_killed_command_do_not_count(project, ending):
    project.workflow(action(command=f"{MAKE_OUT}; {ending}"))
    project.directories(1)
    project.run("submit", code=1)
    assert project.having("out") == ["d0"]
    assert project.status()["a"] == Counts(eligible=1, failed=1)


def test_a_bare_clean_keeps_failed_marks_and_the_history(project):
    project.workflow(action(command=f"echo its last words; {MAKE_OUT}; false"))
    project.directories(1)
    project.run("submit", code=1)
    report = project.run("report", "--json").stdout
    project.run("clean")
    assert project.status()["a"] == Counts(eligible=1, failed=1)
    assert json.loads(report)["actions"]
    assert project.run("report", "--json").stdout == report


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (action("b", "echo {directory} {/missing}"), "no value at /missing"),
        (action("b", "echo {directroy}"), "Did you mean {directory}?"),
        (action("b", more='launchers = ["mip"]'), "Did you mean 'mpi'?"),
        (action("b", more="resources.processes.per_submission = 2"), "no launcher starts them"),
    ],
    ids=["pointer", "near miss", "launcher", "processes"],
)
def test_a_bad_job_stops_the_good_ones_before_it(project, bad, cause):
    project.workflow(action() + bad)
    project.directories(1)
    assert cause in project.run("submit", code=1).stderr
    assert project.having("out") == []


def test_output_keys_are_inherited_beside_an_actions_own_options(project):
    default = """
        [default.action.submit_options.site]
        output_file_path = "logs"
        output_file_name = "{action_name}.%j.txt"
    """
    project.clusters(site(""))
    project.workflow(default + action(more='submit_options.site.account = "mine"'))
    project.directories(1)
    [options], _ = dry_run(project)
    assert (options["output"], options["account"]) == ("logs/a.%j.txt", "mine")


def test_the_shells_own_braces_pass(project):
    command = "echo ${ACTION_NAME} {x,y} {directory} | awk '{print $4, $3, $2, $1}'"
    project.workflow(action(command=command))
    project.directories(1)
    assert project.run("submit").stdout == "d0 y x a\n"


@pytest.mark.parametrize(
    "arguments", ["status", "directories", "directories --short --action a", "jobs --short"]
)
def test_no_matches_goes_to_stderr(project, arguments):
    project.workflow(action())
    result = project.run("show", *arguments.split())
    assert result.stdout == ""
    assert "No matches." in result.stderr


def test_slurm_style_and_short_walltimes_are_read(project):
    minutes = {"1-12:00:00": "2160", "2h": "120", "30m": "30"}
    project.clusters(site(""))
    project.workflow(
        "".join(action(t, more=f'resources.walltime.per_directory = "{t}"') for t in minutes)
    )
    project.directories(1)
    assert [options["time"] for options in dry_run(project)[0]] == list(minutes.values())


@pytest.mark.parametrize("walltime", ['"00:00:00"', '"-01:00:00"', '"60"', "60"])
def test_zero_negative_and_bare_walltimes_are_errors(project, walltime):
    project.workflow(action(more=f"resources.walltime.per_directory = {walltime}"))
    assert "resources.walltime.per_directory" in project.run("show", "status", code=1).stderr


def test_files_from_windows_and_python_are_read(project):
    workflow = VALUES + action(command="echo {directory} \\\n{/t}\necho {/gap}", more=HOT)
    project.workflow("").write_text(workflow, encoding="utf-8-sig", newline="\r\n")
    project.write("workspace/d0/value.json", '\ufeff{"t": 2, "gap": NaN}\r\n')
    assert project.run("submit").stdout == "d0 2\nNaN\n"


def test_comparing_with_nan_is_an_error(project):
    project.workflow(VALUES + action(more=HOT))
    project.directories({"d0": {"t": float("nan")}})
    message = project.run("show", "status", code=1).stderr
    assert "'d0'" in message
    assert "the value is NaN" in message


def test_hidden_folders_files_and_second_names_are_no_directories(project):
    project.workflow(VALUES + action())
    project.directories({"d0": {}})
    project.directories([".ipynb_checkpoints"])
    project.write("workspace/notes.txt")
    (project.workspace / "link").symlink_to("d0")
    assert names(project) == ["d0"]


def test_a_path_names_its_directory(project):
    project.workflow(action())
    project.directories(4)
    assert names(project, "workspace/d1/", project.workspace / "d2") == ["d1", "d2"]
    assert names(project, ".", "../d3", cwd="workspace/d0") == ["d0", "d3"]
    project.run("submit", "-", input="workspace/d1/\nd3\n")
    assert project.having("out") == ["d1", "d3"]


def test_a_cycle_is_named(project):
    links = {"entry": "a", "a": "b", "b": "a"}
    project.workflow(
        "".join(action(k, more=f'previous_actions = ["{v}"]') for k, v in links.items())
    )
    assert "a cycle: a -> b -> a." in project.run("show", "status", code=1).stderr


@pytest.mark.parametrize(("keys", "made"), [("y\n", ["d1"]), ("\n", []), ("\x04", [])])
def test_the_question_is_asked_on_the_terminal_and_no_answer_means_no(project, keys, made):
    project.workflow(action())
    project.directories(2)
    submit = project.start("submit", "-", input="d1\n", terminal=True)
    submit.expect("[y/N]")
    submit.type(keys)
    submit.wait()
    assert project.having("out") == made
