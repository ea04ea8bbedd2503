"""Products, groups, commands and launchers work as in row."""

import os

import pytest

from tests.scenarios.compat.steps import MAKE_OUT, VALUES, action, names
from tests.support.status import Counts

ECHO_ALL = "echo {directories}"


def test_products_may_be_nested_or_folders_and_all_must_exist(project):
    project.workflow(action(products='["a/b/c.h5", "./frames/"]') + action("none", products="[]"))
    project.directories(3)
    for path in ["d0/a/b/c.h5", "d0/frames/0", "d1/a/b/c.h5", "d2/frames/0", "d2/a/b/other"]:
        project.write(f"workspace/{path}")
    assert project.status() == {"a": Counts(completed=1, eligible=2), "none": Counts(eligible=3)}
    project.write("workspace/d2/a/b/c.h5")
    assert names(project, "--action", "a", "--completed") == ["d0", "d2"]


def test_selectors_stop_early_so_later_pointers_need_not_exist(project):
    include = """group.include = [
        {condition = ["/kind", "==", "plain"]},
        {all = [["/kind", "!=", "skip"], ["/t", "!=", 1]]},
    ]"""
    project.workflow(VALUES + action(more=include))
    project.directories({"d0": {"kind": "plain"}, "d1": {"kind": "skip"}})
    project.directories({"d2": {"kind": "hot", "t": 1.0}, "d3": {"kind": "hot", "t": 2}})
    assert names(project, "--action", "a") == ["d0", "d3"]
    project.directories({"d4": {"kind": "hot", "t": "2"}})
    assert "'d4'" in project.run("show", "status", code=1).stderr


@pytest.mark.parametrize(
    ("keys", "groups"),
    [
        ("", ["d0 d1 d2 d3 d4"]),
        ("reverse_sort = true, maximum_size = 3", ["d4 d3 d2", "d1 d0"]),
        ("sort_by = ['/t'], reverse_sort = true", ["d4 d2 d0 d3 d1"]),
        ("sort_by = ['/t'], split_by_sort_key = true, maximum_size = 2", ["d1 d3", "d0 d2", "d4"]),
        ("split_by_sort_key = true", ["d0 d1 d2 d3 d4"]),
    ],
)
def test_each_group_is_one_job(project, keys, groups):
    project.workflow(VALUES + action(command=ECHO_ALL, more=f"group = {{{keys}}}"))
    project.directories({f"d{n}": {"t": t} for n, t in enumerate([10, 9, 10.0, 9, 10])})
    assert project.run("submit").lines == groups


def test_submit_whole_refuses_part_of_a_group(project):
    whole = "group = {maximum_size = 2, submit_whole = true}"
    project.workflow(action(command=ECHO_ALL, more=whole))
    project.directories(4)
    assert project.run("submit", "d2", "d3").lines == ["d2 d3"]
    assert "submit_whole" in project.run("submit", "d1", "d2", code=1).stderr


def test_actions_that_share_a_name_may_not_share_a_directory(project):
    def split_at(low, high):
        return VALUES + "".join(
            action(more=f"group.include = [{{condition = ['', '{sign}', {bound}]}}]")
            for sign, bound in [("<=", low), (">=", high)]
        )

    project.directories({"d0": 0, "d1": 1, "d2": 2})
    project.workflow(split_at(0, 1))
    assert [row.counts.eligible for row in project.status_rows()] == [1, 2]
    project.workflow(split_at(1, 1))
    assert "'d1'" in project.run("submit", code=1).stderr
    assert project.having("out") == []


def test_a_value_is_a_bare_string_or_compact_sorted_json(project):
    command = "printf '%s\\n' {directory} {/s} {/n} {/x} {/list} {/list/1} {/a~1b} {}"
    project.workflow(VALUES + action(command=command))
    project.directories({"d0": {"x": 1.0, "s": 'é "q"', "n": None, "list": [1, True], "a/b": {}}})
    assert project.run("submit").lines == [
        *("d0", 'é "q"', "null", "1.0", "[1,true]", "true", "{}"),
        '{"a/b":{},"list":[1,true],"n":null,"s":"é \\"q\\"","x":1.0}',
    ]


@pytest.mark.parametrize("absolute", [False, True])
def test_jobs_start_in_the_root_and_get_the_workspace_path_as_written(project, absolute):
    path = str(project.base / "my data") if absolute else "./my data/"
    command = 'printf \'%s\\n\' "$PWD" {workspace_path} "$ACTION_WORKSPACE_PATH" {directory}'
    project.workflow(f"workspace.path = '{path}'" + action(command=command))
    os.makedirs(project.root / path / "d0")
    assert project.run("submit", cwd="workspace").lines == [str(project.root), path, path, "d0"]


def test_a_job_exports_only_what_its_action_sets(project):
    command = "env | grep ^ACTION_ | grep -v ATTEMPT | sort # {directories}"
    keys = """
        launchers = ["none"]
        resources.processes.per_directory = 2
        resources.threads_per_process = 3
        resources.walltime.per_directory = "00:00:59"
    """
    project.launchers('[none.default]\nprocesses = "N="')
    project.workflow(action(command=command, more=keys))
    project.directories(2)
    assert set(project.run("submit", env={"ACTION_GPUS_PER_PROCESS": 9}).lines) == {
        "ACTION_CLUSTER=none",
        "ACTION_NAME=a",
        "ACTION_PROCESSES=4",
        "ACTION_PROCESSES_PER_DIRECTORY=2",
        "ACTION_THREADS_PER_PROCESS=3",
        "ACTION_WALLTIME_IN_MINUTES=1",
        "ACTION_WORKSPACE_PATH=workspace",
    }


@pytest.mark.parametrize(
    ("command", "setup", "code", "printed"),
    [
        ("echo {directory}; [ {directory} != d1 ]", "", 2, "d0\nd1\n"),
        ("echo {directories}; exit 7", "", 1, "d0 d1 d2\n"),
        ("echo {directory}", "false\\necho {directory}; false", 1, "{directory}\n"),
        ("echo $A \\\n {directories} \\\n", "false\\nA=1", 0, "1 d0 d1 d2\n"),
    ],
)
def test_a_script_stops_at_a_failure_with_rows_exit_code(project, command, setup, code, printed):
    keys = f'strict = false\nsubmit_options.none.setup = "{setup}"'
    project.workflow(action(command=command, more=keys))
    project.directories(3)
    project.write("job.sh", project.run("submit", "--dry-run").stdout)
    assert project.shell("bash job.sh", code=code).stdout == printed


def test_local_jobs_stop_at_the_first_failure(project):
    command = f"[ {{directory}} != d1 ] && {MAKE_OUT}"
    project.workflow(action(command=command, more="group.maximum_size = 1"))
    project.directories(3)
    project.run("submit", code=1)
    assert project.having("out") == ["d0"]


def test_launchers_stand_in_order_before_the_first_word_only(project):
    project.launchers("""
        [say.default]
        executable = "false"
        [say.none]
        executable = "echo"
        processes = "-np "
        gpus_per_process = "--gpus="
    """)
    keys = """
        launchers = ["say", "openmp", "rayon"]
        resources = {processes.per_submission = 4, threads_per_process = 2}
    """
    project.workflow(action(command="one {directory}\necho two", more=keys))
    project.directories(1)
    assert project.run("submit").lines == [
        "-np 4 OMP_NUM_THREADS=2 RAYON_NUM_THREADS=2 one d0",
        "two",
    ]


def test_two_launchers_may_not_both_start_processes(project):
    project.workflow(action(more='launchers = ["mpi", "mpi"]'))
    project.directories(1)
    assert "Keep only one" in project.run("submit", code=1).stderr
