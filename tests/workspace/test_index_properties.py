"""After any changes on disk, the stored index gives the answers that the disk does."""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

import rowpy
from rowpy.workspace import loading

NAMES = st.sampled_from(["a", "b", "c", "é f", "z"])
PRODUCTS = st.sampled_from(["out", "log", "deep/er/out"])
NUMBERS = st.sampled_from([1, 2, 3, 2.0, 2.5])
TICK_SECONDS = 0.02
"""Longer than the step of a local file system's clock."""


class Workspace(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.workspace = self.root / "workspace"
        self.workspace.mkdir()
        # Otherwise nothing here would be old enough for the index to rely on it.
        self.patch = mock.patch.object(loading, "SETTLING_NANOSECONDS", int(TICK_SECONDS * 1e9))
        self.patch.start()
        self.edit_workflow(["out"], "x", 1, False)
        for name in ("a", "b"):
            self.write_value(name, 2, 3, False)
        self.compare(True)

    def teardown(self):
        try:
            self.compare(False)
        finally:
            self.patch.stop()
            shutil.rmtree(self.root)

    @rule(
        products=st.lists(PRODUCTS, min_size=1, unique=True),
        key=st.sampled_from("xy"),
        least=NUMBERS,
        split=st.booleans(),
    )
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

    @rule(name=NAMES, x=NUMBERS, y=NUMBERS, keep_time=st.booleans())
    def write_value(self, name, x, y, keep_time):
        path = self.workspace / name / "value.json"
        path.parent.mkdir(exist_ok=True)
        before = path.stat() if path.exists() else None
        path.write_text(json.dumps({"x": x, "y": y}))
        if before and keep_time:  # as `cp -p` and rsync do
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    @rule(name=NAMES)
    def remove_directory(self, name):
        shutil.rmtree(self.workspace / name, ignore_errors=True)

    @rule(first=NAMES, second=NAMES)
    def swap_directories(self, first, second):
        for source, target in [(first, ".spare"), (second, first), (".spare", second)]:
            if (self.workspace / source).exists():
                (self.workspace / source).rename(self.workspace / target)

    @rule(name=NAMES, product=PRODUCTS, as_link=st.booleans())
    def toggle_product(self, name, product, as_link):
        path = self.workspace / name / product
        if os.path.lexists(path):
            path.unlink()
        elif (self.workspace / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(self.root / "target") if as_link else path.touch()

    @rule()
    def toggle_link_target(self):
        target = self.root / "target"
        target.unlink() if target.exists() else target.touch()

    @rule(name=NAMES)
    def crowd(self, name):
        for number in range(50) if (self.workspace / name).exists() else ():
            (self.workspace / name / f"frame{number}").touch()

    @rule(file=st.sampled_from(["rows", "memo"]), place=st.floats(0, 0.999))
    def damage_index(self, file, place):
        path = self.root / ".rowpy/index" / file
        if path.exists():
            data = bytearray(path.read_bytes())
            data[int(place * len(data))] ^= 0x41
            path.write_bytes(data)

    @rule(settled=st.booleans())
    def compare(self, settled):
        if settled:
            time.sleep(2 * TICK_SECONDS)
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


TestWorkspace = Workspace.TestCase
TestWorkspace.settings = settings(max_examples=60, stateful_step_count=30)
