"""The record that each job appends to as it runs."""

import msgspec
from msgspec import Struct, field

from rowpy.ledger.decoding import DamageError, decode
from rowpy.support import files


class Event(Struct, frozen=True):
    event: str
    time: int
    items: tuple[int, ...] = ()
    """Positions among the job's directories."""
    code: int = 0
    signal: str = ""
    job: str = ""
    """The id as the queue shows it."""
    unique_id: str = ""
    """The id that Slurm puts in log names for %j."""
    host: str = ""
    pid: int = 0
    memory_per_cpu_mb: int = 0
    cpu_ticks: int = -1


class Record(Struct):
    start: Event | None = None
    end: Event | None = None
    signal: str = ""
    changed: int = 0
    working: set[int] = field(default_factory=set)
    skipped: set[int] = field(default_factory=set)
    finished: dict[int, Event] = field(default_factory=dict)

    def add(self, event: Event) -> None:
        self.changed = event.time
        if event.event == "start":  # a requeued job starts again
            self.start, self.end, self.signal = event, None, ""
            self.skipped.clear()
        elif event.event == "begin":
            self.working.update(event.items)
            for item in event.items:
                self.finished.pop(item, None)
        elif event.event == "finish":
            self.working.difference_update(event.items)
            self.finished.update(dict.fromkeys(event.items, event))
        elif event.event == "skip":
            self.skipped.update(event.items)
        elif event.event == "signal":
            self.signal = event.signal
        elif event.event == "end":
            self.end = event


_EVENT = msgspec.json.Decoder(Event)


def read_record(path: str) -> Record | None:
    try:
        return parse_record(files.read(path), path)
    except FileNotFoundError:
        return None


def parse_record(data: bytes, path: str) -> Record:
    # NFS shows NUL bytes where an append has not arrived yet, and a last line with no newline is
    # still being written or was cut short.
    *lines, _ = data.split(b"\n")
    record = Record()
    for number, line in enumerate(lines, 1):
        try:
            if line and b"\0" not in line:
                record.add(decode(_EVENT, line, path, number))
        except DamageError:
            cut_short_by_requeue = number < len(lines) and b'"event":"start"' in lines[number]
            if not cut_short_by_requeue:
                raise
    return record
