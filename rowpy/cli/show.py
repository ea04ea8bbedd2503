"""`rowpy show`."""

from rowpy.cli.root import SHOW_COMMANDS, LazyGroup

command = LazyGroup(
    "show",
    "show_",
    SHOW_COMMANDS,
    help="Show the state of the project, or its configuration.",
    epilog="Example: rowpy show status",
)
