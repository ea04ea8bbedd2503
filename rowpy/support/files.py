"""Reading and publishing whole files."""

import os
from contextlib import suppress


def read(path: str, limit: int | None = None, dir_fd: int | None = None) -> bytes:
    """A file's bytes, in as few system calls as possible. Reading stops once past `limit`."""
    # Without O_NONBLOCK, a named pipe in a file's place would hang the command.
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK, dir_fd=dir_fd)
    try:
        data = os.read(fd, 32768)
        while (limit is None or len(data) <= limit) and (more := os.read(fd, len(data) + 4096)):
            data += more
        return data
    finally:
        os.close(fd)


def tail(path: str, size: int = 65536) -> str:
    """The end of a log as text; empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read(size).decode(errors="replace")
    except OSError:
        return ""


def publish(path: str, *parts: bytes, durable: bool = True) -> None:
    """Replace a file in one step, so that no reader ever sees half of it."""
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    draft = f"{folder}/.{name}.{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            file.writelines(parts)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        remove(draft)
        raise


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def remove_drafts(folder: str) -> None:
    """Remove what killed calls of `publish` left. No other process may be publishing there."""
    for name in names_in(folder):
        if name.startswith(".") and name.endswith(".tmp"):
            remove(f"{folder}/{name}")


def names_in(folder: str) -> list[str]:
    """The entries of a folder that need not exist."""
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def shipped(name: str) -> str:
    """A data folder of rowpy's: inside the package in a wheel, beside it in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    inside = os.path.join(package, name)
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(package), name)
