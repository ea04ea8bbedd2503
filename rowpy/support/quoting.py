"""Text as bash words, on one line."""

import re
from collections.abc import Sequence

_PLAIN = re.compile(r"[\w%+,./:@-]+", re.ASCII)


def quote(value: object) -> str:
    text = str(value)
    if text.isprintable():
        return text if _PLAIN.fullmatch(text) else "'" + text.replace("'", "'\\''") + "'"
    escaped = (
        c
        if c.isprintable() and c not in "'\\"
        else "".join(f"\\{byte:03o}" for byte in c.encode(errors="surrogateescape"))
        for c in text
    )
    return f"$'{''.join(escaped)}'"


def words(values: Sequence[str]) -> str:
    # A comma is harmless, but shellcheck takes it for a mistaken separator in an array.
    joined = "".join(values)
    if all(values) and _PLAIN.fullmatch(joined) and "," not in joined:
        return " ".join(values)
    return " ".join(f"'{v}'" if "," in v and _PLAIN.fullmatch(v) else quote(v) for v in values)


def array(values: Sequence[str]) -> str:
    """A bash array; the empty string if there are no values."""
    return f"({words(values)})" if values else ""
