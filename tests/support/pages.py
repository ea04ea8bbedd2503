"""Follow a page of the manual as its reader would.

A code block after "Save this as `PATH`:" or "Add this to `PATH`:" goes in that file. In a console
block, each `$` line is run, and must print what stands below it. After `<!-- output varies -->`
only the exit codes count.
"""

import re
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
DOCS = REPOSITORY / "docs"
_BLOCK = re.compile(
    r"(?:(?P<verb>[Ss]ave this as|[Aa]dd this to)\s`(?P<path>[^`]+)`:\n\n"
    r"|(?P<varies><!-- output varies -->\n))?"
    r"^```(?P<language>\w+)\n(?P<body>(?s:.*?))^```",
    re.MULTILINE,
)
_LOCAL_ID = re.compile(r"\.rp[0-9a-f]{10}|(?<=local)[0-9_]+")
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def section(name, heading):
    """The text under a heading, up to the next heading."""
    found = re.search(rf"(?ms)^#+ {re.escape(heading)}\n(.*?)(?=^##+ |\Z)", page(name))
    assert found, f"{name} has no heading {heading!r}"
    return found[1]


class Reader:
    """Remembers `cd` from one command to the next."""

    def __init__(self, project):
        self.project, self.folder = project, project.root

    def follow(self, text):
        for block in _BLOCK.finditer(text):
            if block["path"]:
                self._write(block["path"], block["body"], block["verb"].lower().startswith("add"))
            elif block["language"] == "console":
                for command, shown in _COMMAND.findall(block["body"]):
                    self._run(command, shown, block["varies"])
        return self

    def _write(self, name, body, append):
        path = self.project.home / name[2:] if name.startswith("~/") else self.folder / name
        before = path.read_text() + "\n" if append and path.exists() else ""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(before + body)

    def _run(self, command, shown, varies):
        code = 1 if re.search(r"(?m)^error: ", shown) else 0
        script = f"set -o pipefail; exec 2>&1\n{command}"
        printed = self.project.shell(script, code=code, cwd=self.folder).stdout
        self.check(command, shown, printed.replace(str(self.project.home), "~"), varies)
        if moved := re.fullmatch(r"cd (\S+)", command):
            self.folder /= moved[1]

    def check(self, command, shown, printed, varies):
        # The numbers of local jobs depend on which of them happened to start together.
        same = _LOCAL_ID.sub("", printed) == _LOCAL_ID.sub("", shown)
        assert same or varies, f"$ {command}\n{printed}--- but the page shows\n{shown}"
