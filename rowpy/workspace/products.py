"""Looks for products in a directory."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from stat import S_ISLNK

_MISSING = (FileNotFoundError, NotADirectoryError)
ENTRIES_PER_LOOKUP = 8
"""Listing this many entries costs about as much as asking for one by name."""


class ProductFinder:
    def __init__(self, workspace: str, products: Sequence[str]) -> None:
        self._workspace = workspace
        self._products = products
        self._crowded: set[str] = set()
        self.folders: dict[str, dict[str, int]] = {}
        """For each subfolder ("" or "/a/b"), the bit of each product in it."""
        for number, product in enumerate(products):
            folder, _, name = f"/{product}".rpartition("/")
            bits = self.folders.setdefault(folder, {})
            bits[name] = bits.get(name, 0) | 1 << number

    def find(self, directory: str) -> tuple[int, bool]:
        """The bits of the products that exist, and whether any is a symbolic link."""
        found, any_link = 0, False
        for folder, bits in self.folders.items():
            path = f"{self._workspace}/{directory}{folder}"
            try:
                entries = _by_name(path, bits) if folder in self._crowded else [*os.scandir(path)]
            except _MISSING:
                continue
            if len(entries) > ENTRIES_PER_LOOKUP * (len(bits) + 2):
                self._crowded.add(folder)  # directories are alike, so the next will be too
            for entry in entries:
                if entry.name in bits:
                    if entry.is_symlink():
                        any_link = True
                        if not os.path.exists(f"{path}/{entry.name}"):
                            continue
                    found |= bits[entry.name]
        return found, any_link

    def has_all(self, directory: str) -> bool:
        """Only a listing may say no: just after a job, a stale NFS view hides less from one."""
        if all(os.access(f"{self._workspace}/{directory}/{p}", os.F_OK) for p in self._products):
            return True
        self._crowded.clear()
        return self.find(directory)[0].bit_count() == len(self._products)

    def last_written(self, directory: str) -> float:
        """When the newest product, or anything in one that is a folder, last changed."""
        newest = 0.0
        for product in self._products:
            path = f"{self._workspace}/{directory}/{product}"
            inside = (f"{top}/{name}" for top, _, names in os.walk(path) for name in ("", *names))
            for each in (path, *inside):
                with suppress(*_MISSING):
                    newest = max(newest, os.stat(each).st_mtime)
        return newest


class _Entry:
    """As much of os.DirEntry as a product needs."""

    def __init__(self, folder: str, name: str) -> None:
        self.name, self._mode = name, os.lstat(f"{folder}/{name}").st_mode

    def is_symlink(self) -> bool:
        return S_ISLNK(self._mode)


def _by_name(folder: str, names: Iterable[str]) -> list[_Entry]:
    entries = []
    for name in names:
        try:
            entries.append(_Entry(folder, name))
        except _MISSING:
            continue
    return entries
