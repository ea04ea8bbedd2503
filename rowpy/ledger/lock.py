"""A lock with a lease, made only of renames: flock fails on some Lustre and NFS mounts.

The lock is a folder that holds one file, named after its holder. A rename onto the folder
succeeds only while it is empty, and breaking the lock removes that one name, so two processes
that break it at once cannot remove a newer holder.
"""

import errno
import os
import threading
import time
from contextlib import suppress

from rowpy.support import files, processes
from rowpy.support.errors import LedgerError
from rowpy.support.feedback import Feedback

LEASE_SECONDS = 30
QUIET_WAIT_SECONDS = 2


class Lock:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        host = processes.this_host()
        self._name = f"{os.urandom(6).hex()},{os.getpid()},{time.time():.0f},{host}"
        self._unchanged_since: dict[tuple[str, float], float] = {}
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def acquire(self, feedback: Feedback) -> None:
        """Wait for as long as a live holder renews its lease."""
        began, told = time.monotonic(), False
        while not self.try_acquire():
            if not told and time.monotonic() - began > QUIET_WAIT_SECONDS:
                told = True
                holder = next(iter(files.names_in(self.folder)), "").split(",")
                where = f" (process {holder[1]} on {holder[3]})" if len(holder) == 4 else ""
                feedback.tell(f"Waiting for another rowpy{where} to finish submitting.")
            time.sleep(0.5 if told else 0.05)

    def try_acquire(self) -> bool:
        bid = f"{self.folder}.{self._name}"
        files.make_folder(bid)
        try:
            with files.open_shared(f"{bid}/{self._name}", "xb") as file:
                now = os.fstat(file.fileno()).st_mtime  # leases go by the file server's clock
            for holder in files.names_in(self.folder):
                if self._is_abandoned(holder, now):
                    files.remove(f"{self.folder}/{holder}")
            os.rename(bid, self.folder)
        except OSError as error:
            files.remove(f"{bid}/{self._name}")
            os.rmdir(bid)
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST) or self._may_be_held(error):
                return False
            raise
        self._renewer.start()
        return True

    def confirm(self) -> None:
        """Renew the lease, or raise if another process broke it while this one was suspended."""
        try:
            os.utime(f"{self.folder}/{self._name}")
        except FileNotFoundError:
            raise LedgerError(
                "Another rowpy took the lock while this one was paused. "
                "Nothing is lost: run the command again."
            ) from None

    def release(self) -> None:
        self._released.set()
        files.remove(f"{self.folder}/{self._name}")
        self._renewer.join()

    def _may_be_held(self, error: OSError) -> bool:
        """sshfs says "not permitted" for any rename that fails, and its listing may be old."""
        if error.errno != errno.EPERM or error.filename2 != self.folder:
            return False
        if files.names_in(self.folder):
            self._unchanged_since.pop(("", 0), None)
            return True
        return not self._has_stood_for_a_lease("", 0)

    def _has_stood_for_a_lease(self, holder: str, renewed: float) -> bool:
        now = time.monotonic()
        return now - self._unchanged_since.setdefault((holder, renewed), now) > LEASE_SECONDS

    def _keep_renewing(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(OSError, LedgerError):
                self.confirm()

    def _is_abandoned(self, holder: str, now: float) -> bool:
        with suppress(FileNotFoundError, ValueError, OverflowError):
            # Opening the file makes NFS fetch its time instead of using a cached one.
            with open(f"{self.folder}/{holder}") as file:
                renewed = os.fstat(file.fileno()).st_mtime
            # The second test is for a holder whose clock is ahead.
            if now - renewed > LEASE_SECONDS or self._has_stood_for_a_lease(holder, renewed):
                return True
            _, pid, since, host = holder.split(",", 3)
            return host == processes.this_host() and not processes.is_alive(int(pid), float(since))
        return False
