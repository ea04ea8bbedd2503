"""A temporary rowpy project, driven through the installed command as a user would."""

import contextlib
import json
import os
import pwd
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

import psutil

from tests.support.daemons import kill_tree
from tests.support.processes import Process, TerminalProcess
from tests.support.sandbox_config import CLUSTERS_TOML
from tests.support.status import counts_by_action, parse_status
from tests.support.waiting import wait_until
from tests.support.wrappers import PASS_THROUGH, Wrapper

ROWPY = Path(sys.executable).with_name("rowpy")

# All else is dropped, so that no ROW_*, SLURM_* or site variable of the caller sways a test.
_INHERITED = ("LD_LIBRARY_PATH", "LOGNAME", "PYTHONPATH", "TMPDIR", "USER")


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def _as_user(user):
    """The prefix that runs a command as `user`, who may read anything but write only as itself.

    Reading is allowed because Python and the checkout are often in root's private home.
    """
    account = pwd.getpwnam(user)
    identity = [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
    may_read = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return ["setpriv", *identity, *may_read, "env", f"USER={user}", f"LOGNAME={user}"]


class Project:
    """`root` holds `workspace`; `home` is HOME and ROW_HOME; `env` is every command's environment.

    Use it as a context manager where a fixture will not do, as under hypothesis.
    """

    def __init__(self):
        # Not pytest's tmp_path, which the second user cannot enter.
        self.base = Path(tempfile.mkdtemp(prefix="rowpy-", dir="/tmp")).resolve()
        self.base.chmod(0o755)
        self.root = self.base / "project"
        self.workspace = self.root / "workspace"
        self.home = self.base / "home"
        self.bin = self.base / "bin"
        for folder in (self.root, self.home, self.bin):
            folder.mkdir()
        self.env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "PATH": os.pathsep.join([str(self.bin), str(ROWPY.parent), *os.get_exec_path()]),
            "HOME": str(self.home),
            "ROW_HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            # With an empty file Slurm's commands fail, and never reach this machine's cluster.
            "SLURM_CONF": str(_write(self.base / "no-slurm.conf", "")),
        }
        self._started = []
        self._sessions = set()

    def write(self, path, text=""):
        """Write dedented text to a path relative to the root, making its folders."""
        return _write(self.root / path, text)

    def read(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def workflow(self, text):
        """Write workflow.toml, and make sure that there is a workspace."""
        self.workspace.mkdir(exist_ok=True)
        return self.write("workflow.toml", text)

    def directories(self, directories, value_file="value.json"):
        """Make directories from a count (d0, d1, ...), names, or {name: value}; return the names.

        Only the last form writes value files.
        """
        if isinstance(directories, int):
            width = len(str(directories - 1))
            directories = [f"d{index:0{width}}" for index in range(directories)]
        names = list(directories)
        for name in names:
            (self.workspace / name).mkdir(parents=True, exist_ok=True)
            if isinstance(directories, dict):
                _write(self.workspace / name / value_file, json.dumps(directories[name]))
        return names

    def having(self, product):
        """The sorted names of the directories that hold `product`."""
        return sorted(path.name for path in self.workspace.iterdir() if (path / product).exists())

    def config(self, path, text):
        """Write a file under ROW_HOME/.config, such as "rowpy/clusters.d/site.toml"."""
        return _write(self.home / ".config" / path, text)

    def clusters(self, text):
        return self.config("row/clusters.toml", text)

    def launchers(self, text):
        return self.config("row/launchers.toml", text)

    def share(self):
        """Let every user write to all that is in the project now."""
        self.shell("chmod -R a+rwX .")

    def wrap(self, name, body=PASS_THROUGH):
        """Put a Wrapper in front of a command such as sbatch. By default it only counts."""
        return Wrapper(self.bin, name, body)

    def run(self, *arguments, code=0, timeout=120, **options):
        """Run rowpy, assert its exit code (None for any) and return the Result.

        The options are those of `spawn`.
        """
        return self._run([ROWPY, *arguments], code, timeout, options)

    def shell(self, script, *, code=0, timeout=120, **options):
        """Like `run` for a line of bash, which finds rowpy on its PATH."""
        return self._run(["bash", "-c", script], code, timeout, options)

    def start(self, *arguments, **options):
        """Start rowpy in the background and return its Process."""
        return self.spawn([ROWPY, *arguments], **options)

    def spawn(self, command, *, env=None, cwd=".", input=None, user=None, terminal=False):
        """Start any command. It is killed when the test ends.

        `env` adds variables, or removes those set to None. `cwd` is relative to the root.
        `user` needs root. With `terminal`, the command runs on a pty: see TerminalProcess.
        """
        variables = self.env | (env or {})
        process = (TerminalProcess if terminal else Process)(
            [*(_as_user(user) if user else []), *command],
            cwd=self.root / cwd,
            env={name: str(value) for name, value in variables.items() if value is not None},
            input=input,
        )
        self._started.append(process)
        self._sessions.add(process.pid)
        return process

    def status_rows(self, *arguments, **options):
        """The StatusRows of `show status`."""
        return parse_status(self.run("show", "status", *arguments, **options).stdout)

    def status(self, *arguments, **options):
        """`show status` as {action: Counts}."""
        return counts_by_action(self.status_rows(*arguments, **options))

    def wait_for_status(self, action, counts, timeout=60):
        """Wait until `show status` gives the action these Counts."""
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: self.status().get(action) == counts, timeout=timeout)
            return
        raise AssertionError(f"waited {timeout} s for {action}: {counts}; got {self.status()}")

    def close(self):
        """End what the test started, and delete the project."""
        for process in self._started:
            process.close()
        # A command that was killed may have left orphans in its session.
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getsid(pid) in self._sessions:
                    orphan = psutil.Process(pid)
                    if Path(orphan.cwd()).is_relative_to(self.base):
                        kill_tree(orphan)
        if os.environ.get("ROWPY_KEEP_PROJECTS") == "1":
            print(f"kept {self.root}")
        else:
            shutil.rmtree(self.base, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _run(self, command, code, timeout, options):
        process = self.spawn(command, **options)
        self._started.remove(process)
        with contextlib.closing(process):
            return process.wait(code, timeout)


class SlurmProject(Project):
    """A project whose commands use the cluster "sandbox", which is `slurm`."""

    def __init__(self, slurm):
        super().__init__()
        self.slurm = slurm
        self.queue = slurm.queue
        self.drain = slurm.drain
        self.show_job = slurm.show_job
        self.env |= {"SLURM_CONF": str(slurm.conf), "ROW_CLUSTER": "sandbox"}
        self.clusters(CLUSTERS_TOML)

    def close(self):
        try:
            # First the submitters, then their jobs, and only then the files that both use.
            for process in self._started:
                process.kill()
            self.slurm.cancel_all()
        finally:
            super().close()
