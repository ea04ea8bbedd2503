"""Knowing what is current, where every directory has a value and an input."""

import shutil
import time
from pathlib import Path

from benchmarks.timing import ROWPY, Bench, duration, print_head, print_row

WORKFLOW = """\
workspace.value_file = "value.json"
[[action]]
name = "copy"
command = "cp workspace/{directory}/in workspace/{directory}/out"
products = ["out"]
inputs = ["in"]
shared_inputs = ["model.py"]
"""
SNAKEFILE = """\
rule all:
    input: expand("workspace/{d}/out", d=os.listdir("workspace"))
rule copy:
    input: "workspace/{d}/in", "workspace/{d}/value.json", "model.py"
    output: "workspace/{d}/out"
    shell: "cp {input[0]} {output}"
"""
MAKEFILE = """\
all: $(addsuffix /out,$(wildcard workspace/*))
%/out: %/in %/value.json model.py
\tcp $< $@
"""
STATUS = (ROWPY, "show", "status")


def beside_peers(bench: Bench) -> None:
    print_head("Nothing to do", "directories", "peer", "its time", "`rowpy show status`", "ratio")
    for size, peer in [(10_000, ["snakemake", "-n"]), (50_000, ["make", "-n"])]:
        if shutil.which(peer[0]):
            project = _finished(bench, size)
            bench.once(project, ROWPY, "submit")
            bench.once(project, *STATUS)
            theirs, ours = (bench.typical(project, *each).seconds for each in (peer, STATUS))
            times = (duration(theirs), duration(ours), f"{theirs / ours:.1f}")
            print_row(f"{size:,}", f"`{' '.join(peer)}`", *times)


def after_edits(bench: Bench, size: int) -> None:
    project = _finished(bench, size)
    print_head(f"Stale results, at {size:,} directories", "step", "time", "memory")

    def step(label: str, *command: str) -> None:
        cost = bench.once(project, *command)
        print_row(label, duration(cost.seconds), f"{cost.megabytes:.0f} MB")

    step("first status, which reads every input", *STATUS)
    step("`submit`, which adopts every result", ROWPY, "submit")
    stored = [path.stat().st_size for path in project.glob(".rowpy/ledger/**/*") if path.is_file()]
    step("status", *STATUS)
    step("status again", *STATUS)
    step("status of one directory", *STATUS, "d7")
    step("`history` of one directory", ROWPY, "history", "d7")
    for what, edit in [("the shared input", _edit_model), ("every value", _write_values)]:
        edit(project, 1)
        time.sleep(2)
        step(f"status after an edit to {what}", *STATUS)
        step("status again", *STATUS)
        step("`accept`", ROWPY, "accept")
    step("`redo`", ROWPY, "redo")
    print(f"\nAdoption stored {sum(stored) / size:.0f} bytes a result, in {len(stored)} files.")


def _finished(bench: Bench, size: int) -> Path:
    root = bench.folder / f"finished-{size}"
    for number in range(size) if not (root / "workflow.toml").exists() else ():
        (folder := root / f"workspace/d{number}").mkdir(parents=True, exist_ok=True)
        (folder / "in").write_text(f"input {number}\n")
    _edit_model(root, 0)
    _write_values(root, 0)
    for folder in (root / "workspace").iterdir():
        (folder / "out").touch()  # the peers go by times
    for name, text in [
        ("Snakefile", SNAKEFILE),
        ("Makefile", MAKEFILE),
        ("workflow.toml", WORKFLOW),
    ]:
        (root / name).write_text(text)
    shutil.rmtree(root / ".rowpy", ignore_errors=True)
    time.sleep(2)  # rowpy reads again whatever changed in the last two seconds
    return root


def _edit_model(root: Path, version: int) -> None:
    (root / "model.py").write_text(f"version = {version}\n")


def _write_values(root: Path, version: int) -> None:
    for folder in (root / "workspace").iterdir():
        (folder / "value.json").write_text(f'{{"T": 1.{version + 1}, "seed": {folder.name[1:]}}}')
