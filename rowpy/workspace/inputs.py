"""Fingerprints of input files. A file is read again only when its stamp has changed."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from hashlib import sha256
from stat import S_ISDIR, S_ISREG
from zlib import crc32

import msgspec
from msgspec import Struct

from rowpy.support.feedback import Feedback
from rowpy.workspace.examine import MISSING, UNSETTLED, stamp_of
from rowpy.workspace.spread import usable_cores
from rowpy.workspace.storage import Memo

MOST_FILES_NAMED = 100
"""A folder or wildcard with more files gets one digest, and a change is not traced to its file."""
_PIECE_BYTES = 1 << 20
_SHARDS = 64
_NEVER_INPUTS = re.compile(r"(?:^|/)(?:\.|__pycache__(?:/|$))|\.log$|-(?:local)?[0-9_]+\.out$")

File = tuple[str, int, int]
"""Its path, stamp and size."""


class Matches(Struct, array_like=True):
    """The files that one entry of `inputs` stands for, in one folder."""

    files: list[File]
    is_one_file: bool = False

    @property
    def stamp(self) -> int:
        if self.is_one_file or not self.files:
            return self.files[0][1] if self.files else MISSING
        stamps = [(crc32(os.fsencode(path)), stamp) for path, stamp, _ in self.files]
        return UNSETTLED if any(stamp == UNSETTLED for _, stamp in stamps) else hash((*stamps,))


class InputFinder(Struct):
    settled_before: int
    is_left_out: Callable[[str], bool]
    """Of a path from the folder that is searched. It is asked only for folders and wildcards."""

    def find(self, folder: str, pattern: str) -> Matches:
        path = os.path.join(folder, pattern)
        try:
            found = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            tops = [
                os.path.join(folder, p) for p in glob.glob(pattern, root_dir=folder, recursive=True)
            ]
        else:
            if not S_ISDIR(found.st_mode):
                return Matches([(path, stamp_of(found, self.settled_before), found.st_size)], True)
            tops = [f"{path}/{name}" for name in os.listdir(path)]
        # What the pattern spells out may be hidden, or in a folder that would be left out.
        spelt = len(os.path.join(folder, re.split(r"[^/]*[*?[]", pattern)[0]))
        return Matches(sorted({*self._files(tops, len(folder) + 1, spelt, set())}))

    def _files(
        self, paths: list[str], start: int, spelt: int, entered: set[tuple[int, int]]
    ) -> Iterator[File]:
        for path in paths:
            is_wanted = not _NEVER_INPUTS.search(path[spelt:]) and os.path.exists(path)
            if is_wanted and not self.is_left_out(os.path.normpath(path[start:])):
                found = os.stat(path)
                if S_ISREG(found.st_mode):
                    yield path, stamp_of(found, self.settled_before), found.st_size
                elif S_ISDIR(found.st_mode) and (found.st_dev, found.st_ino) not in entered:
                    entered.add((found.st_dev, found.st_ino))  # links can make a circle
                    inside = [os.path.join(path, name) for name in sorted(os.listdir(path))]
                    yield from self._files(inside, start, spelt, entered)


def fingerprints(
    found: Sequence[tuple[str, Matches]], store: str | None, feedback: Feedback
) -> list[bytes]:
    """For each folder and its matches: a digest, JSON with one for each file, or b"" if none."""
    digests = _digests([file for _, matches in found for file in matches.files], store, feedback)
    texts = []
    for folder, matches in found:
        if matches.is_one_file or not matches.files:
            texts.append(digests[matches.files[0][0]].encode() if matches.files else b"")
            continue
        names = (os.fsencode(path.removeprefix(f"{folder}/")) for path, *_ in matches.files)
        by_name = {
            os.path.normpath(name.decode(errors="backslashreplace")): digests[file[0]]
            for name, file in zip(names, matches.files)
        }
        text = msgspec.json.encode(by_name, order="sorted")
        is_short = len(by_name) <= MOST_FILES_NAMED
        texts.append(text if is_short else sha256(text).hexdigest()[:20].encode())
    return texts


def _digests(wanted: list[File], store: str | None, feedback: Feedback) -> dict[str, str]:
    memo, digests, unread = Memo(store), dict[str, str](), list[File]()

    @cache
    def shard(number: int) -> dict[int, tuple[int, str]]:
        data = memo.get(str(number))
        return msgspec.msgpack.decode(data, type=dict[int, tuple[int, str]]) if data else {}

    keys = {
        path: int.from_bytes(sha256(os.fsencode(path)).digest()[:7], "big") for path, *_ in wanted
    }
    for file in dict.fromkeys(wanted):
        path, stamp, _ = file
        known, digests[path] = shard(keys[path] % _SHARDS).get(keys[path], (UNSETTLED, ""))
        if stamp != known or stamp == UNSETTLED:
            unread.append(file)
    changed = set()
    for (path, stamp, _), digests[path] in _read(unread, feedback):
        if stamp != UNSETTLED:
            shard(keys[path] % _SHARDS)[keys[path]] = (stamp, digests[path])
            changed.add(keys[path] % _SHARDS)
    for number in changed:
        memo.put(str(number), msgspec.msgpack.encode(shard(number)))
    memo.save()
    return digests


def _read(unread: list[File], feedback: Feedback) -> Iterator[tuple[File, str]]:
    """Hashing lets other threads run, which pays for large files alone."""
    large = [file for file in unread if file[2] >= _PIECE_BYTES // 16]
    pool, done = ThreadPoolExecutor(usable_cores()), 0
    try:
        of_large = pool.map(_digest, large)
        for done, file in enumerate(unread, 1):
            yield file, next(of_large) if file[2] >= _PIECE_BYTES // 16 else _digest(file)
            if large or done % 1000 == 0 or done == len(unread):
                feedback.progress("Reading inputs", done, len(unread))
    finally:
        pool.shutdown(wait=done == len(unread), cancel_futures=True)


def _digest(file: File) -> str:
    # Without O_NONBLOCK, a named pipe would hang the command.
    fd, digest = os.open(file[0], os.O_RDONLY | os.O_NONBLOCK), sha256()
    try:
        left = file[2]  # a device has no size, and no end either
        while left > 0 and (piece := os.read(fd, min(left, _PIECE_BYTES))):
            digest.update(piece)
            left -= len(piece)
    finally:
        os.close(fd)
    return digest.hexdigest()[:20]
