"""The projects whose scripts are kept."""

import re
from pathlib import Path
from typing import NamedTuple

from rowpy.support.files import shipped
from tests.support.project import Project
from tests.support.sandbox_config import CLUSTERS_TOML

FOLDER = Path(__file__).parent
DIRECTORIES = {"cold": {"temperature": 0.5}, "it's hot": {"temperature": 2}}
SIMULATE = """
[[action]]
name = "simulate"
command = "echo {/temperature} > {workspace_path}/{directory}/result"
products = ["result"]
"""
ANALYSE = """
[[action]]
name = "analyse"
command = "printf '%s\\\\n' {directories} > analysed"
previous_actions = ["simulate"]
"""
ON_A_SITE = """
[[action]]
name = "simulate"
command = "./simulate {directory}"
products = ["result"]
launchers = ["openmp", "mpi"]
resources.processes.per_submission = 4
resources.threads_per_process = 2
resources.walltime.per_directory = "45m"
"""
WITHOUT_GPUS = {"andes"}
SITES_OWN_LINES = re.compile(r"(?m)^(?:#SBATCH |.* \./simulate ).*\n")
"""The directives and the launcher's line. The rest of a script is the same on every site."""


class Case(NamedTuple):
    cluster: str
    actions: str
    arguments: tuple = ()


CASES = {
    "kinds/bash": Case("none", SIMULATE),
    "kinds/array": Case("sandbox", SIMULATE + "group.maximum_size = 1"),
    "kinds/chain": Case("sandbox", SIMULATE + ANALYSE, ("--chain",)),
    "kinds/checkpoint": Case("sandbox", SIMULATE + 'checkpoint = {signal = "TERM", before = "5m"}'),
    "kinds/packed": Case("sandbox", SIMULATE + "group.parallel = true"),
}
for site in sorted({path.stem for path in Path(shipped("clusters.d")).glob("*.toml")} - {"none"}):
    on_site = f'{ON_A_SITE}submit_options.{site}.account = "abc123"\n'
    CASES[f"sites/{site}-cpu"] = Case(site, on_site)
    if site not in WITHOUT_GPUS:
        CASES[f"sites/{site}-gpu"] = Case(site, on_site + "resources.gpus_per_process = 1")


def lay_out(project, name):
    project.clusters(CLUSTERS_TOML)
    project.workflow(f'workspace.value_file = "value.json"\n{CASES[name].actions}')
    project.directories(DIRECTORIES)


def dry_run(project, name):
    """Lay the case out, and return what a dry run prints."""
    lay_out(project, name)
    case = CASES[name]
    return project.run("submit", "--dry-run", "--cluster", case.cluster, *case.arguments).stdout


def render(name):
    """{path: text}. The scripts of a case that has several are numbered."""
    with Project() as project:
        out = dry_run(project, name).replace(str(project.root), "/project")
    if name.startswith("sites/"):
        return {FOLDER / f"{name}.txt": "".join(SITES_OWN_LINES.findall(out))}
    scripts = re.split(r"(?m)^(?=#!)", out.replace(shipped("templates"), "/templates"))[1:]
    suffixes = [f"-{number}" for number in range(1, len(scripts) + 1)] if scripts[1:] else [""]
    return {
        FOLDER / f"{name}{suffix}.sh": text for suffix, text in zip(suffixes, scripts, strict=True)
    }


def goldens():
    return [*FOLDER.glob("kinds/*"), *FOLDER.glob("sites/*")]
