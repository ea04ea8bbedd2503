"""Wait for a condition instead of sleeping for a guessed time."""

import time


def wait_until(condition, what="the condition", timeout=60):
    """Poll `condition` and return its first true result, or raise TimeoutError naming `what`."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result


def wait_for_file(path, timeout=60):
    """Wait until `path` exists."""
    wait_until(path.exists, f"{path} to appear", timeout)
