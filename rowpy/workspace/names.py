"""Which entries of the workspace are its directories. A link to a directory is one."""

import os
from collections.abc import Collection
from stat import S_ISDIR

from rowpy.support.text import some


def list_directories(workspace: str) -> tuple[list[str], bool, list[str]]:
    """The sorted names, whether the workspace holds any link, and warnings about its links."""
    names, links = [], []
    for entry in os.scandir(workspace):
        if entry.name[0] != ".":
            if entry.is_dir(follow_symlinks=False):
                names.append(entry.name)
            elif entry.is_symlink():
                links.append(entry.name)
    followed, warnings = _follow(workspace, sorted(links))
    return sorted(names + followed), bool(links), warnings


def directories_among(workspace: str, given: Collection[str]) -> tuple[list[str], list[str]]:
    """Those of the names that `list_directories` would give, and any warnings."""
    plain = {name for name in given if name[:1] not in ("", ".") and "/" not in name}
    if any(os.path.islink(f"{workspace}/{name}") for name in plain):
        names, _, warnings = list_directories(workspace)  # a link may duplicate any other entry
        return sorted(plain.intersection(names)), warnings
    return sorted(name for name in plain if os.path.isdir(f"{workspace}/{name}")), []


def _follow(workspace: str, links: list[str]) -> tuple[list[str], list[str]]:
    """A directory with two names would be worked on twice at once, so only one name counts."""
    first_names: dict[tuple[int, int], str] = {}
    twins, broken, here = [], [], os.stat(workspace)
    for name in links:
        path = f"{workspace}/{name}"
        try:
            target = os.stat(path)
            if not S_ISDIR(target.st_mode):
                continue
            is_sibling = os.path.samestat(os.stat(f"{path}/.."), here)
        except OSError:
            broken.append(f"'{name}'")
            continue
        own_name = os.path.basename(os.path.realpath(path)) if is_sibling else "."
        if own_name[0] == ".":
            own_name = first_names.setdefault((target.st_dev, target.st_ino), name)
        if own_name != name:
            twins.append(f"'{name}' is '{own_name}'")
    warnings = []
    if twins:
        warnings.append(
            f"Some directories have two names, and count under one: {some(twins)}. "
            f"Remove the extra links from {workspace}, or start their names with a dot."
        )
    if broken:
        warnings.append(
            f"Links in {workspace} lead nowhere, so they are not counted: {some(broken)}. "
            "Mend or remove them."
        )
    return list(first_names.values()), warnings
