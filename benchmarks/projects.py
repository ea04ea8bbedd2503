"""Makes the projects that are timed."""

import hashlib
import json
import random
import shutil
import time
from pathlib import Path
from typing import NamedTuple

VALUE_FILE = "signac_statepoint.json"


class Step(NamedTuple):
    name: str
    products: list[str]
    done: float
    """The share of the directories that have completed it."""
    keys: str


class Shape(NamedTuple):
    steps: list[Step]
    extra_keys: int = 0
    other_files: int = 0
    pressure_digits: int = 1


def _steps(folders: tuple[str, str] = ("", "")) -> list[Step]:
    data, plots = folders
    after = 'previous_actions = ["sample"]\n'
    return [
        Step("relax", ["relaxed.gsd"], 0.6, "group.maximum_size = 8"),
        Step(
            "sample",
            [f"{data}frames.gsd", f"{data}energy.h5"],
            0.3,
            'previous_actions = ["relax"]\nresources.threads_per_process = 4\n'
            'group.maximum_size = 16\ngroup.sort_by = ["/pressure", "/temperature"]',
        ),
        Step(
            "measure",
            [f"{data}order.npz"],
            0.1,
            after + "group.maximum_size = 100\n"
            'group.include = [{all = [["/temperature", ">", 0.5], ["/model/kind", "==", "lj"]]}]',
        ),
        Step(
            "draw",
            [f"{plots}snapshot.png"],
            0,
            after + "resources.gpus_per_process = 1\ngroup.maximum_size = 50\n"
            'group.include = [{condition = ["/replicate", "==", 0]}]',
        ),
        Step(
            "pool",
            ["pooled.txt"],
            0,
            after + 'group.sort_by = ["/pressure"]\ngroup.split_by_sort_key = true',
        ),
    ]


def _more_steps(count: int) -> list[Step]:
    keys = (
        'previous_actions = ["sample"]\ngroup.maximum_size = 50\ngroup.sort_by = ["/temperature"]'
    )
    return [Step(f"fit{number}", [f"fit{number}.json"], 0.2, keys) for number in range(count)]


SHAPES = {
    "sweep": Shape(_steps()),
    "12 actions": Shape(_steps() + _more_steps(7)),
    "20 keys": Shape(_steps(), extra_keys=15),
    "distinct float keys": Shape(_steps(), pressure_digits=12),
    "nested products": Shape(_steps(("data/", "plots/"))),
    "200 files each": Shape(_steps(), other_files=200),
}


def sweep(folder: Path, shape_name: str, count: int) -> Path:
    """A parameter sweep that is partly done. It is made once and kept."""
    root, shape = folder / f"{shape_name.replace(' ', '-')}-{count}", SHAPES[shape_name]
    if not (root / "workflow.toml").exists():
        _empty(root)
        chance = random.Random(count)
        for number in range(count):
            _write_directory(root / "workspace", shape, number, chance)
        (root / "workflow.toml").write_text(_workflow(shape))
        time.sleep(2)  # rowpy reads again whatever changed in the last two seconds
    return root


def trivial_jobs(folder: Path, count: int) -> Path:
    """A new project in which each directory is one job that only writes its product."""
    root = folder / "trivial"
    _empty(root)
    for number in range(count):
        (root / f"workspace/d{number}").mkdir()
    (root / "workflow.toml").write_text(
        '[[action]]\nname = "mark"\ncommand = ": > workspace/{directory}/done"\n'
        'products = ["done"]\ngroup.maximum_size = 1\n'
        'submit_options.sandbox.output_file_path = "logs"\n'
    )
    return root


def _empty(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    (root / "workspace").mkdir(parents=True)


def _workflow(shape: Shape) -> str:
    actions = (
        f'[[action]]\nname = "{step.name}"\ncommand = "./{step.name} {{directory}}"\n'
        f"products = {json.dumps(step.products)}\n{step.keys}\n"
        for step in shape.steps
    )
    return "\n".join([f'[workspace]\nvalue_file = "{VALUE_FILE}"\n', *actions])


def _write_directory(workspace: Path, shape: Shape, number: int, chance: random.Random) -> None:
    value = {
        "model": {"kind": chance.choice(["lj", "wca"]), "particles": 4096},
        "pressure": round(chance.uniform(0, 20), shape.pressure_digits),
        "replicate": number % 4,
        "seed": number,
        "temperature": round(chance.uniform(0.1, 2), 3),
    } | {f"setting_{key}": chance.random() for key in range(shape.extra_keys)}
    text = json.dumps(value, sort_keys=True)
    directory = workspace / hashlib.md5(text.encode()).hexdigest()  # the name that signac gives
    directory.mkdir()
    (directory / VALUE_FILE).write_text(text)
    progress = chance.random()
    for product in (p for step in shape.steps if progress < step.done for p in step.products):
        (directory / product).parent.mkdir(exist_ok=True)
        (directory / product).touch()
    for other in range(shape.other_files):
        (directory / f"frame{other}.dat").hardlink_to(directory / VALUE_FILE)  # needs no inode
