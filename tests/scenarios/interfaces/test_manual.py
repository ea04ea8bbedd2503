"""The manual's examples run."""

import os

from tests.support.pages import Reader, page


def test_the_templates_page(project):
    project.workflow('[[action]]\nname = "hello"\ncommand = "echo hello {directory}"')
    project.directories(["a", "b"])
    Reader(project).follow(page("how-to/templates.md"))
    assert (
        "\n#SBATCH --mail-type=FAIL\n"
        in project.run("submit", "--dry-run", "--cluster=anvil").stdout
    )


def test_the_containers_page(slurm_project):
    project = slurm_project
    project.workflow("")
    project.directories(["it's $HOME"])
    apptainer = project.wrap("apptainer", 'echo "threads: $OMP_NUM_THREADS"')
    docker = project.wrap("docker", "true")
    Reader(project).follow(page("how-to/containers.md"))

    project.run("submit")
    project.drain()

    path, root = "workspace/it's $HOME", str(project.root)
    assert sorted(apptainer.calls) == [
        ["exec", "app.sif", "sh", "-c", 'cd "$1" && convert && plot', "sh", path],
        *[["exec", "app.sif", "simulate", path]] * 2,
    ]
    assert next(project.root.glob("simulate-*.out")).read_text().count("threads: 4") == 2
    assert docker.calls == [
        [
            *("run", "--rm", "--init", "--user", f"{os.getuid()}:{os.getgid()}"),
            *("--volume", f"{root}:{root}", "--workdir", root, "--env", "OMP_NUM_THREADS=2"),
            *("my-image", "render", path),
        ]
    ]


def test_the_workflow_pages_examples_run(project):
    project.directories({"it's": {"temperature": 2}, "cold": {"temperature": 1}})
    Reader(project).follow(page("reference/workflow.md")).follow(
        page("reference/action-commands.md")
    )
    project.run("submit", "--action", "simulate")
    assert project.read("workspace/it's/out.dat") == "2\n"
    assert project.run("submit").lines == ["averaging it's", "value.json", "out.dat", "value.json"]


def test_the_launchers_pages_examples_run(project):
    Reader(project).follow(page("reference/launchers.md"))
