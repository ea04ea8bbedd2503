"""Runs job scripts on this machine."""

import os
import selectors
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Generic, TypeVar

from rowpy.support import processes

T = TypeVar("T")


def syntax_error(script: str) -> str | None:
    """What bash has against a script, without running any of it."""
    # A setup may turn extglob on, which a mere parse would not see.
    parsed = subprocess.run(
        ["bash", "-O", "extglob", "-n"], input=os.fsencode(script), capture_output=True
    )
    complaint = parsed.stderr.decode(errors="replace").strip()
    return complaint if parsed.returncode or "here-document" in complaint else None


class Shells(Generic[T]):
    """Running jobs, each in a session of its own. Leaving the block ends all their processes."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._running: dict[int, tuple[subprocess.Popen[bytes], T]] = {}
        self._selector = selectors.DefaultSelector()
        self._scripts = tempfile.TemporaryDirectory(prefix="rowpy-")

    def __enter__(self) -> "Shells[T]":
        return self

    def __exit__(self, *_: object) -> None:
        with self._selector, self._scripts:
            if self._running:
                processes.end_sessions([shell.pid for shell, _ in self._running.values()])
            for fd in list(self._running):
                self._reap(fd)

    def __len__(self) -> int:
        return len(self._running)

    def start(self, tag: T, script: str, log: str | None, variables: Mapping[str, str]) -> None:
        """With no log, the output goes where rowpy's does."""
        with ExitStack() as stack:
            # The pipe closes when the job ends, which lets one call wait for any of them.
            watched, held = os.pipe()
            stack.callback(os.close, held)
            path = f"{self._scripts.name}/job{watched}.sh"
            with open(path, "wb") as file:
                file.write(os.fsencode(script))
            output = stack.enter_context(open(log, "ab")) if log else None
            shell = subprocess.Popen(
                ["bash", path],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self._folder,
                env=os.environ | dict(variables) if variables else None,
                pass_fds=[held],
                start_new_session=True,
            )
            self._running[watched] = (shell, tag)
            self._selector.register(watched, selectors.EVENT_READ)

    def wait(self, seconds: float) -> list[tuple[T, int]]:
        """The jobs that have ended, with their exit codes, waiting a little for the first."""
        closed = {key.fd for key, _ in self._selector.select(seconds)}
        if not closed:  # a process left in the background keeps its job's pipe open
            closed = {fd for fd, (shell, _) in self._running.items() if shell.poll() is not None}
        return [self._reap(fd) for fd in closed]

    def _reap(self, fd: int) -> tuple[T, int]:
        shell, tag = self._running[fd]
        code = shell.wait()
        del self._running[fd]
        self._selector.unregister(fd)
        os.close(fd)
        os.unlink(f"{self._scripts.name}/job{fd}.sh")
        return tag, code
