"""Looks for products in a directory."""

import os
from collections.abc import Sequence

_MISSING = (FileNotFoundError, NotADirectoryError)


class ProductFinder:
    """Lists folders, because a stale NFS view hides less from a listing than from a stat."""

    def __init__(self, workspace: str, products: Sequence[str]) -> None:
        self._workspace = workspace
        self._all = (1 << len(products)) - 1
        self._products = products
        self.folders: dict[str, dict[str, int]] = {}
        """For each subfolder ("" or "/a/b"), the bit of each product in it."""
        for number, product in enumerate(products):
            folder, _, name = f"/{product}".rpartition("/")
            bits = self.folders.setdefault(folder, {})
            bits[name] = bits.get(name, 0) | 1 << number

    def find(self, directory: str) -> tuple[int, bool]:
        """The bits of the products that exist, and whether any is a symbolic link."""
        found, linked = 0, False
        for folder, bits in self.folders.items():
            try:
                for entry in os.scandir(f"{self._workspace}/{directory}{folder}"):
                    if entry.name in bits:
                        if entry.is_symlink():
                            linked = True
                            if not os.path.exists(entry.path):
                                continue
                        found |= bits[entry.name]
            except _MISSING:
                pass
        return found, linked

    def has_all(self, directory: str) -> bool:
        return self.find(directory)[0] == self._all

    def last_written(self, directory: str) -> float:
        """When the newest product, or anything in one that is a folder, last changed."""
        newest = 0.0
        for product in self._products:
            path = f"{self._workspace}/{directory}/{product}"
            inside = (f"{top}/{name}" for top, _, names in os.walk(path) for name in ("", *names))
            for each in (path, *inside):
                try:
                    newest = max(newest, os.stat(each).st_mtime)
                except _MISSING:
                    continue
        return newest
