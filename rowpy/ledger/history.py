"""The jobs that have ended, in numbered files of JSON lines."""

from collections.abc import Iterator
from io import BytesIO

import msgspec

from rowpy.ledger.decoding import DamageError, decode
from rowpy.ledger.entries import HistoryEntry
from rowpy.support import files

FILE_BYTES = 256 * 1024


class History:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def paths(self) -> list[str]:
        names = sorted(files.names_in(self.folder))
        return [f"{self.folder}/{n}" for n in names if n.endswith(".jsonl") and n[:-6].isdecimal()]

    def newest_first(self, mentioning: str = "") -> Iterator[HistoryEntry]:
        """Entries are decoded only if their text holds `mentioning`."""
        decoder: msgspec.json.Decoder[HistoryEntry] = msgspec.json.Decoder(HistoryEntry)
        needle = msgspec.json.encode(mentioning)[1:-1]
        for path in reversed(self.paths()):
            lines = _lines(files.read(path))
            if not lines:
                raise DamageError(path, 1, "the file is empty")
            for number in range(len(lines), 0, -1):
                if needle in lines[number - 1]:
                    yield decode(decoder, lines[number - 1], path, number)

    def between(self, after: int, until: int) -> list[HistoryEntry]:
        """The entries of the generations in (after, until], oldest first. Each append is one."""
        entries = []
        for entry in self.newest_first() if after < until else ():
            if entry.generation <= after:
                break
            if entry.generation <= until:
                entries.append(entry)
        return entries[::-1]

    def append(self, entries: list[HistoryEntry], generation: int) -> None:
        """Add a generation's entries, in place of any that a killed writer left for it."""
        # Each file is named after its first generation. Small ones grow, to keep the files few.
        path, kept = f"{self.folder}/{generation:010}.jsonl", []
        unfinished = b'"generation":%d}\n' % generation
        for last in self.paths()[-1:]:
            data = files.read(last)
            if data.endswith(unfinished) or (data.endswith(b"\n") and len(data) < FILE_BYTES):
                path, kept = last, [line for line in _lines(data) if not line.endswith(unfinished)]
        files.publish(path, *kept, msgspec.json.Encoder().encode_lines(entries))


def _lines(data: bytes) -> list[bytes]:
    """Unlike splitlines, this counts lines as editors do: a carriage return ends none."""
    return BytesIO(data).readlines()
