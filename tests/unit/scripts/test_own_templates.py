"""What a user's template may say, and the errors for what it may not."""

import re

import pytest

import rowpy
from tests.support.pages import section
from tests.support.sandbox_config import CLUSTERS_TOML
from tests.support.small_workflow import make_sweep

TEMPLATE = "templates/job.sh.j2"
EXTENDS = "{% extends base %}\n"


def block(name, body):
    return f"{{% block {name} %}}{body}{{% endblock %}}\n"


@pytest.fixture
def plan_with(sweep, open_api):
    """Plans one Slurm job, with no Slurm."""
    sweep.clusters(CLUSTERS_TOML)

    def plan(template):
        sweep.write(TEMPLATE, template)
        return open_api(sweep, cluster="sandbox").plan("a")

    return plan


@pytest.mark.parametrize(
    "blocks",
    [
        block("directives", "") + block("setup", "") + block("teardown", ""),
        block("setup", "trap 'echo bye' EXIT; set -eu"),
        block("teardown", "exit 0"),
        block("teardown", "cd /; exec true"),
    ],
)
def test_no_override_loses_a_failure(sweep, open_api, blocks):
    sweep.write(TEMPLATE, EXTENDS + blocks)
    api = open_api(sweep)
    summary = api.run(["a", "b"], action="simulate")
    assert [(f.directory, f.exit_code) for f in summary.failures] == [("b", 3)]
    assert api.status()["simulate"].completed == 1


def test_the_project_extends_the_cluster(project, open_api):
    make_sweep(project, '[default.action.submit_options.site]\nsetup = "echo action >> ran"')
    cluster = '[[cluster]]\nname = "site"\nscheduler = "bash"\nidentify.always = true\n'
    project.config("rowpy/clusters.d/site.toml", cluster + 'template = "site.sh.j2"')
    site = block("setup", "{{ super() }}\necho site >> ran\n" + block("modules", "false"))
    project.config("rowpy/clusters.d/site.sh.j2", EXTENDS + site)
    project.write("templates/modules.sh", "echo project >> ran")
    project.write(TEMPLATE, EXTENDS + block("modules", '{% include "modules.sh" %}'))
    api = open_api(project)
    api.submit(api.plan("a"))
    assert project.read("ran").split() == ["action", "site", "project", "a"]


def test_the_documented_variables(plan_with, sweep):
    rows = re.findall(r"(?m)^\| (`.*?) \|", section("how-to/templates.md", "Variables"))
    names = re.findall(r"`(\w+)`", "".join(rows))
    lines = "".join(f"#= {name} {{{{ {name} }}}}\n" for name in names)
    (script,) = plan_with(EXTENDS + block("teardown", lines)).scripts()
    assert dict(re.findall(r"(?m)^#= (\w+) (.*)", script)) == {
        "action": "simulate",
        "cluster": "sandbox",
        "scheduler": "slurm",
        "partition": "shared",
        "processes": "1",
        "threads_per_process": "None",
        "gpus_per_process": "None",
        "memory_mb": "None",
        "walltime_minutes": "60",
        "project_root": str(sweep.root),
        "workspace_path": "workspace",
    }


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("", "line 1: a template must begin with {% extends base %}"),
        ("#!/bin/bash\necho mine\n", "line 1: a template must begin"),
        ('\n{% extends "slurm.sh.j2" %}', "line 2: a template must begin"),
        ("# mine\n" + EXTENDS, "line 1: a template must begin"),
        (EXTENDS + "\n# fine\nmodule load x\n", "line 4: this is outside every block"),
        (EXTENDS + "#SBATCH --qos=x\n", "line 2: this is outside every block"),
        (
            EXTENDS + block("set_up", ""),
            "line 2: there is no block 'set_up'. Did you mean 'setup'?",
        ),
        (
            EXTENDS + "{% if true %}\n" + block("end", "") + "{% endif %}",
            "line 3: there is no block",
        ),
        (EXTENDS + block("setup", block("rowpy_start", "")), "line 2: there is no block"),
        (EXTENDS + block("setup", "") * 2, "line 3: block 'setup' defined twice"),
        (EXTENDS + block("setup", "\n{{ actoin }}"), "line 3: 'actoin' is undefined. Did you mean"),
        (EXTENDS + block("setup", "\n\n{{ 1 / 0 }}"), "line 4: division by zero"),
        (EXTENDS + block("setup", "\n{{ action | qoute }}"), "line 3: No filter named 'qoute'"),
        (EXTENDS + block("setup", "\n{% if %}"), "line 3: Expected an expression"),
        (EXTENDS + block("setup", "\necho ${#a[@]}"), "line 3: Missing end of comment tag. Put"),
        (EXTENDS + block("setup", "\n{% include 'absent' %}"), "line 3: "),
        (EXTENDS + block("directives", "module load x\n{{ super() }}"), "after 'module load x'"),
        (EXTENDS + block("directives", "{{ super() }}#SBATCH -a 1-9"), "--array"),
        (EXTENDS + block("directives", "{{ super() }}#SBATCH --comment='"), "unclosed quote"),
    ],
)
def test_a_mistake_names_its_place(plan_with, sweep, template, words):
    with pytest.raises(rowpy.ConfigError) as raised:
        plan_with(template)
    assert str(raised.value).startswith(str(sweep.root / TEMPLATE))
    assert words in str(raised.value)


def test_a_mistake_in_an_included_file_names_that_file(plan_with, sweep):
    sweep.write("templates/part.j2", "\n{% endif %}")
    with pytest.raises(rowpy.ConfigError, match=r"part\.j2, line 2: "):
        plan_with(EXTENDS + block("setup", "{% include 'part.j2' %}"))


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("#SBATCH --qos=x", "--partition, --time"),
        ("{{ super() }}#SBATCH -t 5 -o x", "--output, --time"),
    ],
)
def test_departing_from_the_plan_is_a_warning(plan_with, body, options):
    (warning,) = plan_with(EXTENDS + block("directives", body)).warnings
    assert options in warning


def test_a_template_saved_on_windows(plan_with):
    text = "\ufeff" + (EXTENDS + block("setup", "\necho x\n")).replace("\n", "\r\n")
    assert "\r" not in plan_with(text).scripts()[0]
