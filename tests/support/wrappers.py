"""Scripts that stand in front of real commands, to count their calls and to stage faults."""

import shlex
import shutil
import textwrap

PASS_THROUGH = 'exec "$REAL" "$@"'


class Wrapper:
    """Runs the bash `body` in place of the command `name`.

    The body sees the arguments, `$REAL` (the real command, empty if there is none) and `$CALL`
    (1 for the first call; concurrent calls get different numbers).
    """

    def __init__(self, bin_folder, name, body):
        self._script = bin_folder / name
        self._calls = bin_folder / f"{name}.calls"
        shutil.rmtree(self._calls, ignore_errors=True)
        self._calls.mkdir()
        self._calls.chmod(0o777)  # The second user's calls count too.
        calls = shlex.quote(str(self._calls))
        # Replaced, not rewritten, since bash may still be reading the old one.
        self._script.unlink(missing_ok=True)
        self._script.write_text(
            f"""\
#!/usr/bin/env bash
REAL={shlex.quote(shutil.which(name) or "")}
CALL=1
# With noclobber, only one process can create each numbered file.
set -C
until {{ printf '%s\\0' "$0" "$@" >{calls}/$CALL; }} 2>/dev/null; do
    [ -e {calls}/$CALL ] || exit 125
    CALL=$((CALL + 1))
done
set +C
{textwrap.dedent(body)}
"""
        )
        self._script.chmod(0o755)

    @property
    def calls(self):
        """The arguments of each call so far, in order."""
        files = sorted(self._calls.iterdir(), key=lambda file: int(file.name))
        return [file.read_text(errors="surrogateescape").split("\0")[1:-1] for file in files]

    @property
    def count(self):
        return len(self.calls)

    def remove(self):
        """Uncover the real command. The calls so far stay readable."""
        self._script.unlink()
