"""Unfinished notes: hidden files in a directory, each of which keeps one product from counting.

A job writes and removes them itself, in templates/runtime/notes.sh.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from zlib import crc32

from msgspec import Struct

from rowpy.support import files

SUFFIX = ".rowpy-unfinished"
UNKNOWN = "unknown"
"""Stands for the job's name in a note that is empty or cannot be read."""
_LONGEST_STEM = 200  # bytes; a file's name has room for 255
_LONGEST_NOTE = 1 << 20


class Note(Struct, frozen=True):
    holder: str = UNKNOWN
    """The job, as TOKEN.INDEX."""
    item: int = 0
    """The directory's position in that job."""
    pid: int = 0
    time: int = 0
    place: str = ""
    """`slurm:` and any name for --clusters, or `bash:` and the host."""

    @property
    def signature(self) -> str:
        return f"{self.holder} {self.item}"


def note_name(product: str) -> str:
    stem = product.replace("%", "%25").replace("/", "%2F").encode()
    if len(stem) > _LONGEST_STEM:
        stem = stem[:_LONGEST_STEM] + b"%08x" % crc32(stem)
    return f".{stem.decode(errors='ignore')}{SUFFIX}"


def note_names(products: Iterable[str]) -> list[str]:
    return [note_name(product) for product in products]


def read_note(path: str) -> Note | None:
    try:
        lines = files.read(path, _LONGEST_NOTE).decode(errors="replace").split("\n")[:-1]
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return Note()
    note, turn = Note(), 1
    for words in (line.split(" ") for line in lines):
        if words[0] == str(turn):  # lines are numbered, and the first with each number wins
            note, turn = Note(), turn + 1
            with suppress(ValueError, IndexError):
                note = Note(words[1], int(words[2]), int(words[3]), int(words[4]), words[5])
    return note


class Notes:
    """The notes of some products, in any directory of a workspace."""

    def __init__(self, workspace: str, products: Sequence[str]) -> None:
        self._workspace = workspace
        self._names = {product: note_name(product) for product in products}

    def read(self, directory: str) -> list[Note]:
        return [note for path in self._paths(directory) if (note := read_note(path))]

    def write(self, directory: str, signature: str, permissions_of: str) -> None:
        """Write the notes that are missing. A directory that is gone needs none."""
        for product, path in zip(self._names, self._paths(directory)):
            text = f"# {product} is not finished.\n1 {signature or f'{UNKNOWN} 0'} 0 0 -\n"
            with (
                suppress(FileExistsError, FileNotFoundError, NotADirectoryError),
                files.open_shared(path, "xb", permissions_of) as file,
            ):
                file.write(text.encode())

    def remove(self, directory: str, only_signed: str | None = None) -> None:
        for path in self._paths(directory):
            note = read_note(path)
            if note and only_signed in (None, note.signature):
                files.remove(path)

    def written_at(self, directory: str) -> float | None:
        """When the notes were written, on the same clock as products; None if any is missing."""
        try:
            return max(os.stat(path).st_mtime for path in self._paths(directory))
        except OSError:
            return None

    def _paths(self, directory: str) -> list[str]:
        return [f"{self._workspace}/{directory}/{name}" for name in self._names.values()]
