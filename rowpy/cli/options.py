"""Options that several commands share."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from rowpy import __version__
from rowpy.cli.terminal import terminal

if TYPE_CHECKING:
    from rowpy.execution.context import Context, Settings
    from rowpy.execution.surveying import Scope

F = TypeVar("F", bound=Callable[..., Any])

_given: dict[str, Any] = {}
"""Global options may stand before or after the command, so every level adds to this."""


def _completer(name: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
        from rowpy.cli.completion import candidates

        return candidates(name, start)

    return complete


complete_action, complete_directory = _completer("action"), _completer("directory")


def with_global_options(command: click.Command) -> click.Command:
    def keep(ctx: click.Context, param: click.Parameter, value: Any) -> None:
        name = str(param.name)
        if name in ("verbose", "quiet"):
            terminal.verbosity += value if name == "verbose" else -value
        elif (
            ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
            or name not in _given
        ):
            _given[name] = value or None
            if name == "color":
                terminal.color = value
            elif name == "no_progress":
                terminal.show_progress = not value

    def option(*names: str, **settings: Any) -> click.Option:
        return click.Option(names, expose_value=False, callback=keep, **settings)

    command.params += [
        option("--cluster", metavar="NAME", shell_complete=_completer("cluster"),
               help="Use this cluster, not the one that is identified.  [ROW_CLUSTER]"),
        option("--cached", is_flag=True,
               help="Trust the index, except where jobs have worked.  [ROW_CACHED]"),
        option("--io-threads", type=click.IntRange(1, 1024), metavar="N",
               help="Threads for a slow file system; 8 by default.  [ROW_IO_THREADS]"),
        option("--color", type=click.Choice(["auto", "always", "never"]), default="auto",
               envvar="ROW_COLOR", help="When to use colour.  [ROW_COLOR]"),
        option("--no-progress", is_flag=True, envvar="ROW_NO_PROGRESS",
               help="Show no progress bars.  [ROW_NO_PROGRESS]"),
        option("--clear-progress", is_flag=True, hidden=True),  # bars always clear
        option("-v", "--verbose", count=True, help="Say more."),
        option("-q", "--quiet", count=True, help="Say less; twice hides warnings too."),
    ]  # fmt: skip
    return click.version_option(__version__, "-V", "--version", message="rowpy %(version)s")(
        command
    )


def directories(function: F) -> F:
    """DIRECTORIES and --where, which scope_of() turns into a Scope."""
    where = click.option(
        "--where",
        multiple=True,
        metavar="CONDITION",
        help="Keep the directories that meet this, such as '/temperature > 1.5'. Repeatable.",
    )
    return click.argument("directories", nargs=-1, shell_complete=complete_directory)(
        where(function)
    )


pattern = click.option(
    "-a",
    "--action",
    "pattern",
    metavar="PATTERN",
    shell_complete=complete_action,
    help="Keep the actions that match; * and ? are wildcards.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
no_header = click.option("--no-header", is_flag=True, help="Leave out the table's header.")
yes = click.option(
    "-y", "--yes", is_flag=True, envvar="ROW_YES", help="Do not ask first.  [ROW_YES]"
)
no_array = click.option("--no-array", is_flag=True, help="Send each job by itself, not in arrays.")


def budget(meaning: str) -> Callable[[F], F]:
    return click.option("--budget", type=click.FloatRange(min=0), metavar="AMOUNT", help=meaning)


def status_filters(kept: str) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for status in ("failed", "waiting", "eligible", "submitted", "completed"):
            function = click.option(f"--{status}", is_flag=True, help=kept.format(status))(function)
        return function

    return decorate


def settings() -> "Settings":
    from rowpy.execution.context import Settings

    return Settings(_given.get("cluster"), _given.get("cached"), _given.get("io_threads"))


def open_project() -> "Context":
    from rowpy.execution.context import Context

    context = Context(".", settings(), terminal)
    terminal.suggest_cached = not context.cached
    return context


def scope_of(names: Sequence[str], where: Sequence[str]) -> "Scope":
    """A single - reads the names from stdin. No names there means no directories, not all."""
    from rowpy.execution.surveying import Scope

    if list(names) == ["-"]:
        lines = os.fsdecode(sys.stdin.buffer.read()).removeprefix("\ufeff").split("\n")
        return Scope.of(filter(None, (line.removesuffix("\r") for line in lines)), where)
    return Scope.of(names or None, where)
