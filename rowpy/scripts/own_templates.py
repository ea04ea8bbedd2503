"""Checks on a user's template, for the mistakes that Jinja or Slurm would pass in silence."""

import re
from collections.abc import Iterable, Iterator

from jinja2 import nodes

from rowpy.support.errors import ConfigError
from rowpy.support.text import did_you_mean

BASE = "base"
BLOCKS = ("directives", "setup", "teardown")
_OWN_PREFIX = "rowpy_"


def check_layout(path: str, tree: nodes.Template, inherited: Iterable[str]) -> None:
    """Refuse text or blocks that Jinja would drop. `inherited` are the parent templates' blocks."""
    known = sorted({*BLOCKS, *inherited})
    parents = [node.template for node in tree.body if isinstance(node, nodes.Extends)]
    if parents not in ([nodes.Name(BASE, "load")], [nodes.Const(BASE)]):
        raise must_extend(path, parents[-1].lineno if parents else 1)
    misnamed = [b for b in tree.find_all(nodes.Block) if b.name.startswith(_OWN_PREFIX)]
    for node in (*misnamed, *_outside_blocks(tree)):
        if isinstance(node, nodes.Block) and node.name not in known:
            hint = did_you_mean(node.name, known)
            raise ConfigError(f"{path}, line {node.lineno}: there is no block '{node.name}'.{hint}")
        if isinstance(node, nodes.Output) and (line := _first_line_that_matters(node)):
            raise ConfigError(
                f"{path}, line {line}: this is outside every block, so it would be left out. "
                f"Put it in one of: {', '.join(known)}."
            )


def must_extend(path: str, line: int) -> ConfigError:
    return ConfigError(
        f"{path}, line {line}: a template must begin with {{% extends {BASE} %}}, "
        "which keeps the job's own records. Put your lines in its blocks."
    )


def _outside_blocks(parent: nodes.Node) -> Iterator[nodes.Node]:
    for node in parent.iter_child_nodes():
        yield node
        if isinstance(node, nodes.If | nodes.For | nodes.With):
            yield from _outside_blocks(node)


def _first_line_that_matters(output: nodes.Output) -> int | None:
    """Blank lines and shell comments may be left out."""
    for part in output.nodes:
        text = part.data if isinstance(part, nodes.TemplateData) else "an expression"
        if found := re.search(r"(?m)^[ \t]*(#SBATCH|[^#\s])", text):
            return part.lineno + text.count("\n", 0, found.start())
    return None
