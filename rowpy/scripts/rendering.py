"""Renders job scripts from the built-in templates and the user's own."""

import os
import traceback
from collections.abc import Callable
from typing import Any

import jinja2
from msgspec import Struct

from rowpy.config.toml_file import read_text
from rowpy.planning.batches import Batch
from rowpy.planning.plan import Plan
from rowpy.scripts.quoting import quote, words
from rowpy.scripts.variables import Ticket, script_variables, task_arrays
from rowpy.support import files
from rowpy.support.errors import ConfigError
from rowpy.support.text import did_you_mean

PROJECT_TEMPLATE = "templates/job.sh.j2"
LARGEST_INLINE_TABLE = 1024 * 1024
"""A quarter of the largest script that Slurm takes by default."""
_BASE = "base"
_LAST_LINE = '\nrowpy_exit "$rowpy_code"\n'


class Script(Struct, frozen=True):
    text: str
    table: str | None
    """The directories, where they are too many for the script and go in a file beside it."""


class Renderer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        project = os.path.join(plan.workflow.root, PROJECT_TEMPLATE)
        own = [plan.cluster.template, project if os.path.lexists(project) else None]
        built_in = f"{files.shipped('templates')}/{plan.cluster.scheduler}.sh.j2"
        self._chain = [built_in, *dict.fromkeys(filter(None, own))]
        self._environment = _Environment(self._chain)

    def render(self, batch: Batch, ticket: Ticket) -> Script:
        variables = script_variables(self._plan, batch, ticket)
        job = variables["job"]
        tasks = [
            (task.index, " ".join(f"{name}=({words(v)})" for name, v in task_arrays(task).items()))
            for task in batch.tasks
        ]
        table = self._render(f"{files.shipped('templates')}/table.sh.j2", {"tasks": tasks})
        beside = (
            self._plan.cluster.scheduler == "slurm" and len(table.encode()) > LARGEST_INLINE_TABLE
        )
        job["table"] = None if beside else table.rstrip()
        job["own_setup"] = bool(job["setup"] or self._chain[1:])
        text = self._render(self._chain[-1], variables | {"base": _BASE}).lstrip()
        if not (text.startswith("#!") and text.endswith(_LAST_LINE)):
            raise ConfigError(
                f"{self._chain[-1]}, line 1: a template must begin with {{% extends base %}}, "
                "which keeps the job's own records. Put your lines in its blocks."
            )
        return Script(text, table if beside else None)

    def _render(self, path: str, variables: dict[str, Any]) -> str:
        try:
            return self._environment.get_template(path).render(variables)
        except Exception as error:  # a user's template can raise anything
            frames = [
                f
                for f in traceback.extract_tb(error.__traceback__)
                if not f.filename.endswith(".py")
            ]
            if not frames:
                raise
            cause = getattr(error, "message", None) or error
            raise ConfigError(f"{frames[-1].filename}, line {frames[-1].lineno}: {cause}") from None


class _Loader(jinja2.BaseLoader):
    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool] | None]:
        return read_text(template), template, None


class _Environment(jinja2.Environment):
    """Names templates by path. In each one, `base` is the template before it in the chain."""

    def __init__(self, chain: list[str]) -> None:
        super().__init__(
            loader=_Loader(),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._bases = dict(zip(chain[1:], chain))
        self.filters.update(quote=quote, words=words)
        for path in chain[1:]:
            self._check_blocks(path)

    def join_path(self, template: str, parent: str) -> str:
        if template == _BASE and parent in self._bases:
            return self._bases[parent]
        return os.path.join(os.path.dirname(parent), template)

    def _check_blocks(self, path: str) -> None:
        """Jinja would silently ignore a block with a mistyped name."""
        try:
            tree = self.parse(read_text(path))
        except jinja2.TemplateSyntaxError as error:
            raise ConfigError(f"{path}, line {error.lineno}: {error.message}") from None
        known = {"directives", "setup", "teardown"}
        for earlier in self._bases:
            if earlier == path:
                break
            known |= {b.name for b in self.parse(read_text(earlier)).find_all(jinja2.nodes.Block)}
        for block in tree.body:
            if isinstance(block, jinja2.nodes.Block) and block.name not in known:
                raise ConfigError(
                    f"{path}, line {block.lineno}: there is no block '{block.name}'."
                    + did_you_mean(block.name, sorted(known))
                )
