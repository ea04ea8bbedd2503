"""Which recorded attempt made each result that is there now."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, compress, repeat
from operator import ne
from typing import TypeVar

from rowpy.ledger.origins import UNRECORDED, Origins, unpacked

T = TypeVar("T")
NONE = -1
"""The position of no record. Each column ends with an item for it."""


class Records:
    """All that the ledger says of one action's results. A record is a position in the columns."""

    def __init__(self, entries: list[Origins]) -> None:
        self.sources = sorted(entries, key=_precedence)
        self.entries = self.column(lambda entry: [entry] * len(entry.names), None)
        self.names = self.column(lambda entry: entry.names, "")
        self.attempts = self.packed_column(lambda entry: entry.attempts, UNRECORDED)
        self.signs = self.packed_column(lambda entry: entry.signs, "")

    def column(self, of_entry: Callable[[Origins], Sequence[T]], last: T) -> list[T]:
        return [*chain.from_iterable(map(of_entry, self.sources)), last]

    def packed_column(self, of_entry: Callable[[Origins], Sequence[T | None]], last: T) -> list[T]:
        return self.column(lambda entry: unpacked(of_entry(entry), len(entry.names), last), last)

    def owners(
        self, names: list[str], signs: list[str], sign_now: Callable[[str], str]
    ) -> tuple[list[int], list[int]]:
        """The record of each result, and which results an older attempt made than the newest.

        A result belongs to the newest attempt on its name, unless its sign is that of another.
        """
        order = sorted(range(len(self.names) - 1), key=self.attempts.__getitem__)
        newest = dict(zip(map(self.names.__getitem__, order), order))
        owners, older = list(map(newest.get, names, repeat(NONE))), list[int]()
        differing = compress(range(len(names)), map(ne, signs, map(self.signs.__getitem__, owners)))
        if not (order and (unsure := {names[place]: place for place in differing if signs[place]})):
            return owners, older
        by_name: dict[str, list[int]] = {name: [] for name in unsure}
        for record in (record for record in order if self.names[record] in by_name):
            by_name[self.names[record]].append(record)
        present, wanted = dict(zip(names, signs)), {signs[place] for place in unsure.values()}
        left_behind = {
            sign: record
            for name, record in newest.items()
            if (sign := self.signs[record].lstrip("?")) in wanted
            if sign != (present[name] if name in present else sign_now(name))
        }
        for name, place in unsure.items():
            owner = self._matching(by_name[name], signs[place])
            if owner == NONE:  # the directory may have been renamed
                owner = left_behind.get(signs[place], owners[place])
            elif (entry := self.entries[owner]) and entry.time < self.attempts[owners[place]]:
                older += [place] if self.attempts[owner] != self.attempts[owners[place]] else []
            owners[place] = owner
        return owners, older

    def _matching(self, records: list[int], sign: str) -> int:
        """The latest record of the attempt whose products had this sign."""
        signs = [self.signs[record] for record in records]
        if "." not in sign:  # some ways to copy keep whole seconds alone
            signs = [re.sub(r"\.[0-9]+", "", each) for each in signs]
        sure = [record for record, each in zip(records, signs) if each == sign]
        maybe = [record for record, each in zip(records, signs) if each == f"?{sign}"]
        if not (sure or maybe):
            return NONE
        attempt = self.attempts[sure[-1] if sure else maybe[0]]
        return next(record for record in reversed(records) if self.attempts[record] == attempt)


def _precedence(entry: Origins) -> tuple[int, bool, int]:
    """The last has its way. Of two copies' adoptions, the first was nearer to the truth."""
    time = -entry.time if entry.kind == "adopted" else entry.time
    return time, not entry.secondhand, entry.generation
