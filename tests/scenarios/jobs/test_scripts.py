"""Every form of job script passes shellcheck, and uses nothing that bash 3.2 lacks."""

import re
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest

from rowpy.scripts import runtime
from tests.scenarios.jobs.steps import GATHER, action
from tests.support.project import Project
from tests.support.sandbox_config import CLUSTERS_TOML

RUNTIME = Path(runtime.shipped_runtime())
# From the NEWS file of bash, for 4.0 and later. The two newer ways to read the clock are left out,
# and so is ${BASHPID:-...}: the runtime falls back from each.
TOO_NEW = {
    "associative arrays, name references and the like": r"\b(declare|local|typeset) -\w*[Aglnu]",
    "new built-ins": r"\b(mapfile|readarray|coproc|compopt)\b",
    "wait -n, -f and -p": r"\bwait -",
    "case conversion and @ operators": r"\$\{\w+(\[[^]]*\])?(\^|,|@[A-Za-z])",
    "negative subscripts": r"\w\[-\d",
    "new operators": r"&>>|\|&|;;?&|\[\[ -v |\{\w+\}[<>]",
    "printf -v into an array": r"printf -v \S+\[",
    "new variables": r"\$\{?(BASHPID(?!:-)|EPOCHREALTIME|SRANDOM)",
}
QUOTED = 'touch "workspace/{directory}/$ACTION_NAME" {/x} {workspace_path}'


def every_action():
    setups = [f"submit_options.{cluster}.setup = 'export X=1'" for cluster in ("none", "sandbox")]
    manners = [
        ([], QUOTED),
        (["group.submit_whole = true"], GATHER.replace("{directories} >", "x >")),
        (["group.parallel = true", "resources.gpus_per_process = 1"], QUOTED),
        (["group.parallel = true", 'launchers = ["mpi", "openmp"]'], QUOTED),
        (['launchers = ["mpi"]', "resources.processes.per_directory = 2"], "ls {directories}"),
    ]
    extras = [[], setups, *([f"checkpoint.signal = '{s}'", *setups] for s in ("USR1", "TERM"))]
    yield action("a", command=QUOTED)
    for signal in ("USR1", "TERM"):
        custom = f"submit_options.sandbox.custom = ['--signal=B:{signal}']"
        yield action(signal, custom, *setups, command=QUOTED, size=2)
    for number, ((settings, command), extra) in enumerate(product(manners, extras)):
        after = "a" if number % 3 else ()
        yield action(f"b{number}", *settings, *extra, after=after, command=command, size=2)


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """What sbatch and bash are really given, and what a dry run prints."""
    folder, texts = tmp_path_factory.mktemp("scripts"), []
    with Project() as project:
        project.clusters(CLUSTERS_TOML)
        project.workflow('[workspace]\nvalue_file = "value.json"\n' + "".join(every_action()))
        project.directories({"plain": {"x": 1}, "it's $odd, too": {"x": "`a`\n"}})
        for cluster in ("none", "sandbox"):
            printed = project.run("submit", "--chain", "--dry-run", f"--cluster={cluster}").stdout
            texts += re.split(r"(?m)^(?=#!/bin/bash$)", printed)[1:]
        project.wrap("sbatch", f'cat > {folder}/sbatch$CALL.sh; echo "$CALL"')
        project.wrap("squeue", "")
        project.run("submit", "--chain", "--yes", "--cluster=sandbox")
    with Project() as project:
        project.workflow(action("a", command=f'cp "$0" {folder}/local.sh; : {{directory}}'))
        project.directories(1)
        project.run("submit", "--yes", "--cluster=none")
    for number, text in enumerate(texts):
        (folder / f"dry{number}.sh").write_text(text)
    paths = sorted(folder.iterdir())
    assert len(paths) == 24 + 23 + 23 + 1
    return [*paths, *(path for path in RUNTIME.rglob("*") if path.is_file())]


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_shellcheck_has_no_complaint(scripts):
    checked = subprocess.run(["shellcheck", "-xfgcc", *scripts], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.parametrize("feature", TOO_NEW)
def test_nothing_is_newer_than_bash_3_2(scripts, feature):
    lines = {line for script in scripts for line in script.read_text().splitlines()}
    assert [line for line in lines if re.search(TOO_NEW[feature], line)] == []


@pytest.mark.parametrize("count", [1, 2, 500])
def test_the_script_of_a_one_line_command_is_short(slurm_project, count):
    settings = ('launchers = ["mpi", "openmp"]', "resources.threads_per_process = 2")
    slurm_project.workflow(action("a", *settings, command="./simulate {directory} | gzip > out"))
    slurm_project.directories(count)
    slurm_project.slurm.pause()
    slurm_project.run("submit", "--yes")
    [job, *_] = slurm_project.queue()
    script = slurm_project.slurm.run("scontrol", "write", "batch_script", job.id, "-")
    assert len(script.splitlines()) < 40
    assert "./simulate" in script
