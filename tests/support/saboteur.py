"""Runs rowpy, and strikes just before its Nth step: `python saboteur.py FAULT N ARGUMENTS...`.

A step is a change to the project's files, or the start of a process. Python's audit events
reveal them, so rowpy needs no hook for this. FAULT is SIGKILL, SIGINT, or ENOSPC, after which
nothing more can be created. If rowpy takes fewer steps, it ends as usual.
"""

import errno
import os
import signal
import sys

STRUCK = "saboteur: struck"


def command(fault, step, *arguments):
    return [sys.executable, "-I", __file__, fault, step, *arguments]


def _creates(event, details):
    if event == "open":
        return bool(details[2] & os.O_CREAT)
    return event == "os.mkdir" and not os.path.exists(details[0])


def _arm(fault, last_step):
    root, pid, steps = os.getcwd(), os.getpid(), 0

    def watch(event, details):
        nonlocal steps
        creates = _creates(event, details)
        changes = creates or event in ("os.rename", "os.remove", "os.rmdir", "os.utime")
        is_step = event == "subprocess.Popen" or (changes and str(details[0]).startswith(root))
        if not is_step or os.getpid() != pid:
            return
        steps += 1
        if steps == last_step:
            print(STRUCK, event, details[0], file=sys.stderr, flush=True)
            if fault != "ENOSPC":
                signal.raise_signal(signal.Signals[fault])
        if fault == "ENOSPC" and steps >= last_step and creates:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), details[0])

    sys.addaudithook(watch)


if __name__ == "__main__":
    from rowpy.cli import main

    _arm(sys.argv.pop(1), int(sys.argv.pop(1)))
    main()
