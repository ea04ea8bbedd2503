"""The last resort for a damaged ledger: keep every line that reads, and set the rest aside."""

import os

from rowpy.ledger.decoding import DamageError
from rowpy.ledger.records import read_record
from rowpy.ledger.store import Ledger
from rowpy.support import files


def salvage(ledger: Ledger) -> list[str]:
    """Return the paths of the copies that keep what was set aside."""
    copies: list[str] = []
    while True:
        try:
            ledger.read()
            ledger.history.read()
            ledger.origins.read()
            for name in files.names_in(ledger.records_folder):
                if name.endswith(".jsonl"):
                    read_record(f"{ledger.records_folder}/{name}")
            return copies
        except DamageError as damage:
            data, copy = files.read(damage.path), f"{damage.path}.damaged"
            if copy not in copies:
                files.publish(copy, data)
                copies.append(copy)
            _drop_line(ledger, damage, data)


def _drop_line(ledger: Ledger, damage: DamageError, data: bytes) -> None:
    name = os.path.basename(damage.path)
    if name.endswith(".jsonl"):
        lines = data.split(b"\n")
        if rest := b"\n".join(lines[: damage.line - 1] + lines[damage.line :]):
            files.publish(damage.path, rest)
            return
    elif (token := name.removesuffix(".json")) in ledger.tokens():
        ledger.void(token)
    files.remove(damage.path)
