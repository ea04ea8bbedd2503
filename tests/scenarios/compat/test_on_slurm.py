"""A row project on a real Slurm."""

import re

from tests.scenarios.compat.steps import MAKE_OUT, action, names
from tests.support.status import Counts

ONE_EACH = "group.maximum_size = 1"


def test_two_steps_finish_with_each_directory_run_once(slurm_project):
    project, note = slurm_project, "echo $ACTION_NAME >> workspace/{directory}/runs"
    first = action("first", f"{note}; {MAKE_OUT}", "group.maximum_size = 2")
    after = 'previous_actions = ["first"]'
    second = action("second", f"{note}; touch workspace/{{directory}}/end", after, '["end"]')
    project.workflow(first + second)
    directories = project.directories(5)
    for step, waiting in [("first", Counts(waiting=5)), ("second", Counts(submitted=5))]:
        project.slurm.pause()
        project.run("submit")
        assert "no eligible" in project.run("submit").stderr
        status = project.status()
        assert (status[step], status["second"]) == (Counts(submitted=5), waiting)
        project.slurm.resume()
        project.drain()
    assert project.status() == {"first": Counts(completed=5), "second": Counts(completed=5)}
    assert {project.read(f"workspace/{name}/runs") for name in directories} == {"first\nsecond\n"}


def ranks_print(project, variable, resources):
    command = f"printenv {variable} > workspace/{{directory}}/out"
    project.workflow(action(command=command, more=f'launchers = ["mpi"]\nresources = {resources}'))
    project.directories(1)
    project.run("submit")
    project.drain()
    return sorted(project.read("workspace/d0/out").split())


def test_sixteen_ranks_span_two_nodes(slurm_project):
    nodes = ranks_print(slurm_project, "SLURMD_NODENAME", "{processes.per_submission = 16}")
    assert nodes == ["cpu1"] * 8 + ["cpu2"] * 8


def test_two_ranks_get_one_gpu_each_from_the_built_in_launcher(slurm_project):
    resources = "{processes.per_submission = 2, gpus_per_process = 1}"
    first, second = ranks_print(slurm_project, "CUDA_VISIBLE_DEVICES", resources)
    assert first != second
    assert (first + second).isdigit()


def test_a_new_log_folder_may_have_a_space_in_its_name(slurm_project):
    options = """
        [action.submit_options.sandbox]
        output_file_path = "new logs/{action_name}"
        output_file_name = "{action_name} %j.txt"
    """
    slurm_project.workflow(action(command="echo {directory}", more=ONE_EACH + options))
    slurm_project.directories(2)
    slurm_project.run("submit")
    slurm_project.drain()
    logs = list((slurm_project.root / "new logs/a").iterdir())
    assert sorted(log.read_text() for log in logs) == ["d0\n", "d1\n"]
    assert all(re.fullmatch(r"a [0-9]+\.txt", log.name) for log in logs)


def test_memory_reaches_slurm(slurm_project):
    command = "echo $SLURM_MEM_PER_CPU > workspace/{directory}/out"
    slurm_project.workflow(action(command=command, more="resources.memory_per_cpu_mb = 700"))
    slurm_project.directories(1)
    slurm_project.run("submit")
    slurm_project.drain()
    assert slurm_project.read("workspace/d0/out") == "700\n"


def test_like_groups_are_one_array_and_show_jobs_lists_its_tasks(slurm_project):
    project = slurm_project
    project.workflow(action(more="group.maximum_size = 2") + action("b"))
    project.directories(4)
    project.slurm.pause()
    project.run("submit")
    first, second, plain = sorted(project.queue())
    assert re.fullmatch(r"[0-9]+_0", first.id)
    assert re.fullmatch(r"a-d0\+3-rp[0-9a-f]{10}", first.name)
    header, *rows = (line.split()[:3] for line in project.run("show", "jobs").lines)
    assert header == ["ID", "Action", "Directories"]
    assert rows == [[first.id, "a", "2"], [second.id, "a", "2"], [plain.id, "b", "4"]]
    assert project.run("show", "jobs", "--short", "-a", "a", "d3").lines == [second.id]
    [row] = project.run("show", "directories", "-a", "a", "d3", "--no-header").lines
    assert row.split() == ["d3", "submitted", f"sandbox/{second.id}"]


def test_scancel_makes_the_work_eligible_again(slurm_project):
    project = slurm_project
    project.workflow(action(more=ONE_EACH) + action("b"))
    project.directories(3)
    project.slurm.pause()
    project.run("submit")
    assert "--force" in project.run("clean", code=1).stderr
    project.shell("scancel $(rowpy show jobs --short)")
    project.drain()
    assert project.status() == {"a": Counts(eligible=3), "b": Counts(eligible=3)}
    project.run("submit")
    assert len(project.queue()) == 4


def test_fifteen_hundred_jobs_take_two_sbatch_calls(slurm_project):
    project = slurm_project
    project.workflow(action(more=ONE_EACH))
    directories, sbatch = project.directories(1500), project.wrap("sbatch")
    project.slurm.pause()
    project.run("submit")
    assert (sbatch.count, len(project.queue())) == (2, 1500)
    assert names(project, "--action", "a", "--submitted") == directories


def test_no_array_sends_one_job_for_each_group(slurm_project):
    slurm_project.workflow(action(more=ONE_EACH))
    slurm_project.directories(3)
    slurm_project.slurm.pause()
    slurm_project.run("submit", "--no-array")
    assert [job.id.isdigit() for job in slurm_project.queue()] == [True] * 3
