"""The bash files that every job script sources."""

import os
from functools import cache
from hashlib import sha256

from rowpy.support import files


def shipped_runtime() -> str:
    return f"{files.shipped('templates')}/runtime"


def runtime_in(state_folder: str) -> str:
    """The folder's name is a hash of the files, so an upgrade cannot change a queued job."""
    return f"{state_folder}/runtime/{_contents()[0]}"


def install_runtime(state_folder: str) -> None:
    for name, data in _contents()[1].items():
        path = f"{runtime_in(state_folder)}/{name}"
        if not os.path.exists(path) or files.read(path) != data:
            files.publish(path, data)
        if data.startswith(b"#!") and not os.access(path, os.X_OK):
            mode = os.stat(path).st_mode
            os.chmod(path, mode | (mode & 0o444) >> 2)


@cache
def _contents() -> tuple[str, dict[str, bytes]]:
    top = shipped_runtime()
    paths = sorted(f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names)
    contents = {os.path.relpath(path, top): files.read(path) for path in paths}
    return sha256(repr(contents).encode()).hexdigest()[:12], contents
