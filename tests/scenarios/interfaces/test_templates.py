"""A project's and a cluster's own job templates."""

import pytest

from tests.scenarios.jobs.steps import action, with_shared
from tests.support.small_workflow import make_sweep
from tests.support.status import Counts
from tests.unit.scripts.test_own_templates import EXTENDS, TEMPLATE, block


def test_the_blocks_on_slurm(slurm_project):
    project = make_sweep(slurm_project)
    directives = block("directives", "\n    {{ super() }}\n    #SBATCH --comment={{ action }}\n")
    setup = block("setup", 'echo "before ${directories[*]}" >> ran')
    teardown = block("teardown", 'echo "after $rowpy_code" >> ran')
    project.write(TEMPLATE, EXTENDS + directives + setup + teardown)
    project.slurm.pause()

    assert "warning" not in project.run("submit", "b").stderr

    job = project.show_job(project.queue()[0].id)
    assert (job["Comment"], job["TimeLimit"]) == ("simulate", "01:00:00")
    project.slurm.resume()
    project.drain()
    assert project.read("ran") == "before b\nb\nafter 2\n"
    assert project.status()["simulate"] == Counts(eligible=3, failed=1)


def test_a_mistake_stops_the_command_before_any_job(sweep):
    sweep.write(
        TEMPLATE, EXTENDS + block("setup", "{% if action == 'analyse' %}{{ x }}{% endif %}")
    )
    assert f"{TEMPLATE}, line 2" in sweep.run("run", code=1).stderr
    assert sweep.having("out.dat") == []


@pytest.mark.parametrize(
    ("line", "code"),
    [("--time=6000", 1), ("-c 4", 1), ("--exclusive", 1), ("--mail-type=FAIL", 0)],
)
@pytest.mark.parametrize("verb", ["submit", "run"])
def test_a_template_cannot_get_round_the_budget(slurm_project, line, code, verb):
    slurm_project.clusters(with_shared("price_per_cpu_hour = 1"))
    slurm_project.workflow(action("a"))
    slurm_project.directories(1)
    slurm_project.write(TEMPLATE, EXTENDS + block("directives", f"{{{{ super() }}}}#SBATCH {line}"))
    pace = ["--interval=0.3"] * (verb == "run")
    said = slurm_project.run(verb, "--budget=2", *pace, code=code).stderr
    assert ("is unknown" in said) == bool(code)
