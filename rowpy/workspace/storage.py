"""The index's files. They are disposable, so any trouble with them means "not there"."""

import os
import weakref
from collections.abc import Mapping
from contextlib import suppress
from zlib import crc32

import msgspec

from rowpy.support import files

MAGIC = b"rowpy index 2\n"
Places = dict[str, tuple[int, int, int]]
"""Each section's offset, length and checksum."""


class SectionFile:
    """Named runs of bytes, each checked and read only when it is wanted."""

    def __init__(self, path: str | None) -> None:
        self.sections: Places = {}
        with suppress(OSError, ValueError):
            if path is not None:
                self._open(path)

    def _open(self, path: str) -> None:
        # The file stays open, so that its sections agree even if another process replaces it.
        self._fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        weakref.finalize(self, os.close, self._fd)
        head = os.pread(self._fd, len(MAGIC) + 4, 0)
        self._size, length = os.fstat(self._fd).st_size, int.from_bytes(head[-4:], "little")
        if head.startswith(MAGIC) and length < self._size:
            self._start = len(head) + length
            contents = os.pread(self._fd, length, len(head))
            [self.sections] = msgspec.msgpack.decode(contents, type=tuple[Places])

    def read(self, name: str) -> bytes | None:
        with suppress(KeyError, OSError, OverflowError):
            offset, length, checksum = self.sections[name]
            data = os.pread(self._fd, min(length, self._size), self._start + offset)
            if crc32(data, crc32(name.encode())) == checksum:
                return data
        return None


def write_sections(path: str, sections: Mapping[str, bytes]) -> None:
    places, offset = {}, 0
    for name, data in sections.items():
        places[name] = (offset, len(data), crc32(data, crc32(name.encode())))
        offset += len(data)
    contents = msgspec.msgpack.encode([places])
    with suppress(OSError):
        length = len(contents).to_bytes(4, "little")
        files.publish(path, MAGIC, length, contents, *sections.values(), durable=False)


class Memo:
    """A cache of answers worked out from the directories' values, kept between commands."""

    KEPT = 200

    def __init__(self, path: str | None) -> None:
        self._path, self._file = path, SectionFile(path)
        self._used: dict[str, bytes] = {}
        self._grew = False

    def get(self, key: str) -> bytes | None:
        data = self._used.get(key) or self._file.read(key)
        if data is not None:
            self._used[key] = data
        return data

    def put(self, key: str, data: bytes) -> None:
        self._used[key], self._grew = data, True

    def save(self) -> None:
        if self._path and self._grew:
            for key in list(self._file.sections)[: self.KEPT]:
                self.get(key)
            write_sections(self._path, self._used)
            self._grew = False
