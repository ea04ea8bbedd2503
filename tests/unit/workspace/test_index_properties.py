"""After any changes on disk, the stored index gives the answers that the disk does."""

import json
import os
import random
import shutil
import time

import pytest

import rowpy
from rowpy.workspace import loading

NAMES = ["a", "b", "é f"]
PRODUCTS = ["out", "log", "deep/er/out"]
NUMBERS = [1, 2, 3, 2.0, 2.5]
TICK_SECONDS = 0.011
"""Longer than the step of a local file system's clock."""


@pytest.mark.parametrize("seed", range(5))
def test_the_index_follows_any_sequence_of_changes(tmp_path, monkeypatch, seed):
    # Otherwise nothing here would be old enough for the index to rely on it.
    monkeypatch.setattr(loading, "SETTLING_NANOSECONDS", int(TICK_SECONDS * 1e9))
    chance, disk = random.Random(seed), Workspace(tmp_path)
    pick = chance.choice

    def toss():
        return chance.random() < 0.5

    changes = {
        lambda: disk.edit_workflow(
            chance.sample(PRODUCTS, pick([1, 1, 2])), pick("xy"), pick([1, 2]), toss()
        ): 1,
        lambda: disk.write_value(pick(NAMES), pick(NUMBERS), pick(NUMBERS), toss()): 5,
        lambda: disk.toggle_product(pick(NAMES), pick(disk.products), toss()): 6,
        lambda: disk.remove_directory(pick(NAMES)): 0.5,
        lambda: disk.swap_directories(pick(NAMES), pick(NAMES)): 1,
        lambda: disk.crowd(pick(NAMES)): 0.5,
        lambda: disk.damage_index(pick(["rows", "memo"]), chance.random()): 1,
        disk.toggle_link_target: 2,
    }
    for _ in range(120):
        for change in chance.choices(list(changes), list(changes.values()), k=pick([1, 1, 3])):
            change()
        time.sleep(pick([0, 2, 2]) * TICK_SECONDS)
        disk.compare()


class Workspace:
    def __init__(self, root):
        self.root, self.workspace = root, root / "workspace"
        self.workspace.mkdir()
        self.edit_workflow(["deep/er/out"], "x", 1, False)

    def edit_workflow(self, products, key, least, split):
        self.products, self.key, self.least, self.split = products, key, least, split
        (self.root / "workflow.toml").write_text(f"""
            workspace.value_file = "value.json"
            [[action]]
            name = "step"
            command = "true {{directories}}"
            products = {json.dumps(products)}
            resources.walltime.per_submission = "1h"
            group.include = [{{condition = ["/{key}", ">=", {least}]}}]
            group.sort_by = ["/{key}"]
            group.split_by_sort_key = {json.dumps(split)}
        """)

    def write_value(self, name, x, y, keep_time):
        path = self.workspace / name / "value.json"
        path.parent.mkdir(exist_ok=True)
        before = path.stat() if path.exists() else None
        path.write_text(json.dumps({"x": x, "y": y}))
        if before and keep_time:  # as `cp -p` and rsync do
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def remove_directory(self, name):
        shutil.rmtree(self.workspace / name, ignore_errors=True)

    def swap_directories(self, first, second):
        for source, target in [(first, ".spare"), (second, first), (".spare", second)]:
            if (self.workspace / source).exists():
                (self.workspace / source).rename(self.workspace / target)

    def toggle_product(self, name, product, as_link):
        path = self.workspace / name / product
        if os.path.lexists(path):
            path.unlink()
        elif (self.workspace / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(self.root / "target") if as_link else path.touch()

    def toggle_link_target(self):
        target = self.root / "target"
        target.unlink() if target.exists() else target.touch()

    def crowd(self, name):
        for number in range(50) if (self.workspace / name).exists() else ():
            (self.workspace / name / f"frame{number}").touch()

    def damage_index(self, file, place):
        path = self.root / ".rowpy/index" / file
        if path.exists():
            data = bytearray(path.read_bytes())
            data[int(place * len(data))] ^= 0x41
            path.write_bytes(data)

    def compare(self):
        values = {
            path.name: json.loads((path / "value.json").read_text())
            for path in sorted(self.workspace.iterdir())
        }
        included = sorted(
            (name for name, value in values.items() if value[self.key] >= self.least),
            key=lambda name: values[name][self.key],
        )
        done = {
            name
            for name in included
            if all((self.workspace / name / product).exists() for product in self.products)
        }
        groups = {values[name][self.key] if self.split else 0 for name in set(included) - done}

        project = rowpy.Project.open(self.root, cluster="none", cached=False)
        status = project.status()["step"]
        assert (status.completed, status.eligible) == (len(done), len(included) - len(done))
        assert status.remaining_cpu_hours == len(groups)
        assert [(d.name, d.value, d.status) for d in project.directories(action="step")] == [
            (name, values[name], "completed" if name in done else "eligible") for name in included
        ]
