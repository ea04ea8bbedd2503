"""A ledger of format 1, as rowpy wrote it on a real Slurm. Its files must never change.

Each directory is named after what became of it. The job of running-2 was still working on it,
and the submitter of `unconfirmed` was killed, with the lock, just after sbatch.
"""

import shutil
from pathlib import Path

SAMPLE = Path(__file__).with_name("sample_v1")
WITH_PRODUCT = ["cleared", "done", "ended-1", "ended-2", "ended-3", "failed", "local", "running-1"]
NO_PRODUCT = ["empty", "from-row", "refused", "running-2", "running-3", "unconfirmed", "waiting"]


def install_sample(project):
    """Return the ledger's folder."""
    project.workflow((SAMPLE / "workflow.toml").read_text())
    project.directories(WITH_PRODUCT + NO_PRODUCT)
    for name in WITH_PRODUCT:
        project.write(f"workspace/{name}/out")
    return restore_ledger(project)


def restore_ledger(project):
    shutil.rmtree(project.root / ".rowpy", ignore_errors=True)
    return shutil.copytree(SAMPLE / "ledger", project.root / ".rowpy/ledger")


def sample_files(pattern):
    """Paths relative to the ledger's folder."""
    return sorted(path.relative_to(SAMPLE / "ledger") for path in SAMPLE.glob(f"ledger/{pattern}"))
