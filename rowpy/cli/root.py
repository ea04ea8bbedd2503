"""The top-level command, and what becomes of errors and signals."""

import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from rowpy.cli.options import with_global_options
from rowpy.cli.terminal import terminal
from rowpy.support.errors import Error

COMPLETION_VARIABLE = "_ROWPY_COMPLETE"


class LazyGroup(click.Group):
    """Imports only the command that is used: login nodes load Python from slow shared disks."""

    def __init__(self, name: str, prefix: str, names: str, **settings: Any) -> None:
        super().__init__(name, **settings)
        self._prefix, self._names = prefix, names.split()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._names:
            return None
        if cmd_name not in self.commands:
            module = import_module(f"rowpy.cli.{self._prefix}{cmd_name}")
            self.commands[cmd_name] = with_global_options(module.command)
        return self.commands[cmd_name]

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in self._names and not args[0].startswith("-") and not ctx.resilient_parsing:
            from rowpy.support.text import did_you_mean

            ctx.fail(f"No such command '{args[0]}'.{did_you_mean(args[0], self._names)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            return None
        return result


def root_group() -> click.Command:
    group = LazyGroup(
        "rowpy",
        "",
        "init show submit run explain logs cancel report discover scan clean",
        help="Run the same steps over many directories, on this machine or a Slurm cluster.",
        epilog="Example: rowpy init sweep && cd sweep && mkdir workspace/a && rowpy run",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    return with_global_options(group)


def run(arguments: list[str]) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        if not arguments and os.environ.get("COMPLETE") and COMPLETION_VARIABLE not in os.environ:
            from rowpy.cli.completion import print_hook

            print_hook(root_group(), os.environ["COMPLETE"], COMPLETION_VARIABLE)
            return 0
        code = root_group().main(arguments, "rowpy", COMPLETION_VARIABLE, standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        terminal.error("Interrupted.")
        return 130
    except Error as error:
        terminal.error(str(error))
        return 1
    except OSError as error:
        terminal.error(
            f"{error.filename}: {error.strerror}."
            if error.filename
            else f"{error.strerror or error}."
        )
        return 1
    return code or 0
