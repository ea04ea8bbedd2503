"""The command line. Each command reads its options, calls Project and prints the answer."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn


def main() -> NoReturn:
    # Most commands end long before a collection would pay, and so would tidying up at exit.
    gc.disable()
    from rowpy.cli.root import run

    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)
