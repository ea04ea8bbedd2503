"""Kills concurrent submitters at random, and checks that every directory still runs exactly once.

    python -m benchmarks.soak [--kills 200] [--seed 1] [--no-accounting]

It starts a private Slurm, which needs root: see tests/support/sandbox.py.
"""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter

from tests.support.processes import Process
from tests.support.project import SlurmProject
from tests.support.sandbox import temporary_sandbox
from tests.support.sweep import Sweep

SUBMITTERS = 3
NEW_DIRECTORIES = 5
LONGEST_LIFE_SECONDS = 0.25
# A real sbatch takes its time, both before and after the controller has accepted the job.
SLOW_SBATCH = 'sleep 0.0$((RANDOM % 10)); "$REAL" "$@" && sleep 0.0$((RANDOM % 10))'
BLOWS = {
    "kill -9 of rowpy alone": lambda pid: os.kill(pid, signal.SIGKILL),
    "kill -9 of rowpy and sbatch": lambda pid: os.killpg(pid, signal.SIGKILL),
    "Ctrl-C": lambda pid: os.killpg(pid, signal.SIGINT),
}


class Soak:
    def __init__(self, project: SlurmProject, seed: int) -> None:
        self.project, self.sweep = project, Sweep(project, 0, size=2)
        self.chance = random.Random(seed)
        self.kills = Counter[str]()
        project.wrap("sbatch", SLOW_SBATCH)

    def round(self, most_kills: int) -> None:
        """Add work, and strike each submitter at a random time after it has taken the lock."""
        first = len(self.sweep.names)
        names = [f"d{number}" for number in range(first, first + NEW_DIRECTORIES)]
        self.sweep.names += self.project.directories(names)
        manners = [self.chance.choice([(), ("--no-array",)]) for _ in range(SUBMITTERS)]
        spared = [self.project.start("submit", *manner) for manner in manners]
        reader = self.project.start("show", "status")
        while running := [process for process in spared if process.is_running()]:
            holder = next(filter(self._holds_lock, running), None)
            if holder and self.kills.total() < most_kills:
                spared.remove(holder)
                self._strike(holder)
            time.sleep(0.005)
        for process in (*spared, reader):
            process.wait(code=0)
            process.close()

    def _holds_lock(self, process: Process) -> bool:
        return any(self.project.root.glob(f".rowpy/ledger/lock/*,{process.pid},*"))

    def _strike(self, process: Process) -> None:
        time.sleep(self.chance.uniform(0, LONGEST_LIFE_SECONDS))
        blow = self.chance.choice(list(BLOWS))
        BLOWS[blow](process.pid)  # it has not been waited for, so the pid is still its own
        code = process.wait(code=None).returncode
        if code:  # else it had finished
            assert code in (130, -signal.SIGKILL, -signal.SIGINT), process.output()
            self.kills[blow] += 1
        process.close()

    def finish(self) -> Counter[int]:
        """How many directories ran how often."""
        self.sweep.submit()
        self.project.drain(timeout=900)
        self.sweep.submit()  # a job that was voided as it started has left its work undone
        self.project.drain(timeout=900)
        runs = self.sweep.runs()
        return Counter(runs[name] for name in self.sweep.names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-accounting", action="store_true")
    options = parser.parse_args()
    began = time.monotonic()
    sandbox = temporary_sandbox(accounting=not options.no_accounting)
    with sandbox as slurm, SlurmProject(slurm) as project:
        soak = Soak(project, options.seed)
        while soak.kills.total() < options.kills:
            soak.round(options.kills)
        times_run = soak.finish()
        completed, total = soak.sweep.counts().completed, len(soak.sweep.names)
        voided = len(list(project.root.glob(".rowpy/ledger/void/*")))
    for blow, count in soak.kills.most_common():
        print(f"{count:5} x {blow}")
    print(f"{voided:5} intents were voided")
    for times, count in sorted(times_run.items()):
        print(f"{count:5} of {total} directories ran {times} x")
    print(f"{completed:5} are completed, after {time.monotonic() - began:.0f} s")
    if times_run != {1: total} or completed != total:
        sys.exit("FAILED: not every directory ran exactly once.")


if __name__ == "__main__":
    main()
