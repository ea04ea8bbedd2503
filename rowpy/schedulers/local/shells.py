"""Runs job scripts on this machine."""

import os
import selectors
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import BinaryIO, Generic, TypeVar

from msgspec import Struct

from rowpy.support import processes

T = TypeVar("T")
LEFTOVER_SECONDS = 1
"""How long a job's last processes get to end by themselves, as the `tee` in >(tee log) does."""


class Shell(Struct, frozen=True, eq=False):
    """A job's shell. Its script waits for a line on stdin before it does anything."""

    process: "subprocess.Popen[bytes]"
    script_path: str
    alive: int
    """A pipe that closes when the job ends, which lets one call wait for any of them."""


class Shells(Generic[T]):
    """Jobs, each in a session of its own. Closing ends all their processes."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._bash = shutil.which("bash")
        self._opened: set[Shell] = set()
        self._running: dict[Shell, T] = {}
        self._exited_at: dict[Shell, float] = {}
        self._resources = ExitStack()

    @cached_property
    def _selector(self) -> selectors.BaseSelector:
        return self._resources.enter_context(selectors.DefaultSelector())

    @cached_property
    def _scripts(self) -> str:
        return self._resources.enter_context(tempfile.TemporaryDirectory(prefix="rowpy-"))

    def close(self) -> None:
        with self._resources:
            if self._running:
                processes.end_sessions([shell.process.pid for shell in self._running])
            for shell in list(self._opened):
                self._reap(shell)

    def __len__(self) -> int:
        return len(self._running)

    def open(self, script: str, log: BinaryIO | None, variables: Mapping[str, str]) -> Shell:
        """With no log, the output goes where rowpy's does."""
        with ExitStack() as stack:
            alive, held = os.pipe()
            os.set_blocking(alive, False)
            stack.callback(os.close, held)
            path = f"{self._scripts}/job{alive}.sh"
            with open(path, "wb") as file:
                file.write(os.fsencode(script))
            process = subprocess.Popen(
                ["bash", path],
                bufsize=0,
                executable=self._bash,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self._folder,
                env=os.environ | dict(variables) if variables else None,
                pass_fds=[held],
                start_new_session=True,
            )
        shell = Shell(process, path, alive)
        self._opened.add(shell)
        return shell

    def start(self, shell: Shell, tag: T) -> None:
        self._selector.register(shell.alive, selectors.EVENT_READ, shell)
        self._running[shell] = tag
        assert shell.process.stdin
        with suppress(BrokenPipeError), shell.process.stdin as gate:  # `wait` reports its death
            gate.write(b"\n")

    def wait(self, seconds: float) -> list[tuple[T, int]]:
        """The jobs that have ended, with their exit codes, waiting a little for the first."""
        for key, _ in self._selector.select(seconds):
            self._selector.unregister(key.fd)
            key.data.process.wait()
        ended = [s for s in self._running if s.process.poll() is not None and self._is_over(s)]
        return [(self._running[shell], self._reap(shell)) for shell in ended]

    def _is_over(self, shell: Shell) -> bool:
        """For a shell that has exited. What it left running is ended too, as Slurm would."""
        leader = shell.process.pid
        if not (_is_held_open(shell.alive) or processes.group_exists(leader)):
            return True
        was_killed = not 0 <= shell.process.returncode <= 128
        waited = time.monotonic() - self._exited_at.setdefault(shell, time.monotonic())
        if not was_killed and waited < LEFTOVER_SECONDS and processes.session_members([leader]):
            return False
        processes.end_sessions([leader])
        del self._exited_at[shell]
        return True

    def _reap(self, shell: Shell) -> int:
        assert shell.process.stdin
        shell.process.stdin.close()  # one that never started now exits
        code = shell.process.wait()
        self._opened.remove(shell)
        if shell in self._running:
            del self._running[shell]
            with suppress(KeyError):
                self._selector.unregister(shell.alive)
        os.close(shell.alive)
        os.unlink(shell.script_path)
        return code


def _is_held_open(pipe: int) -> bool:
    with suppress(BlockingIOError):
        return bool(os.read(pipe, 1))
    return True
