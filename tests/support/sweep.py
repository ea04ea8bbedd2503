"""A one-action workflow that counts its runs, and whose directories can be made to misbehave."""

import json
import textwrap
from collections import Counter

from tests.support.waiting import wait_for_file

# For `Sweep.behave`. A directory that waits has written half of its product.
WAIT = 'touch "$D/out" "$D/waiting"; until [ -e "$D/go" ]; do sleep 0.1; done'
FAIL = 'touch "$D/out"; echo "bad input in $1"; exit 3'
NO_PRODUCT = "exit 0"

# Bodies for `Project.wrap`.
FORGETFUL_SQUEUE = 'exec "$REAL" "${@/#--states=all/--all}"'
DOWN = """
    echo "slurm_load_jobs error: Unable to contact slurm controller (connect failure)" >&2
    exit 1
"""

_STEP = """\
D=workspace/$1
echo "$1" >>runs
echo "working on $1"
if [ -e "$D/behaviour" ]; then . "$D/behaviour"; fi
touch "$D/out"
"""


class Sweep:
    """The action `work` on the directories d0, d1, ..., in groups of `size`.

    `keys` are more lines of the action. With `follow_up`, the action `next` comes after it.
    """

    def __init__(self, project, count=6, *, size=1, grace=0, keys="", follow_up=False):
        self.project = project
        self.names = project.directories(count)
        project.write("step.sh", _STEP)
        self.workflow = f"""
[[action]]
name = "work"
command = "bash step.sh {{directory}}"
products = ["out"]
group.maximum_size = {size}
retry.grace = "{grace}s"
{textwrap.dedent(keys)}
"""
        if follow_up:
            self.workflow += """
[[action]]
name = "next"
command = "touch workspace/{directory}/final"
products = ["final"]
previous_actions = ["work"]
"""
        project.workflow(self.workflow)

    def behave(self, name, script):
        """Run shell lines in the command, before it makes the product. $D is the directory."""
        self.project.write(f"workspace/{name}/behaviour", script)

    def wait_until_waiting(self, name):
        wait_for_file(self.project.workspace / name / "waiting")

    def release(self, name):
        self.project.write(f"workspace/{name}/go")

    def submit(self, *arguments, **options):
        return self.project.run("submit", "--action=work", *arguments, **options)

    def counts(self, **options):
        return self.project.status(**options)["work"]

    def causes(self):
        """Why each failed directory failed."""
        listing = self.project.run("show", "directories", "--action=work", "--failed", "--json")
        return {row["name"]: row["cause"] for row in json.loads(listing.stdout)["directories"]}

    def runs(self):
        """How many times the command began on each directory."""
        path = self.project.root / "runs"
        return Counter(path.read_text().split() if path.exists() else ())

    def assert_each_runs_once(self):
        """Let the queue run dry."""
        self.project.slurm.resume()
        self.project.drain()
        assert self.runs() == Counter(self.names)
        assert self.counts().completed == len(self.names)
