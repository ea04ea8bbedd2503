"""`rowpy show`."""

from rowpy.cli.root import LazyGroup

command = LazyGroup(
    "show",
    "show_",
    "status directories jobs actions graph cluster launchers schema",
    help="Show the state of the project, or its configuration.",
    epilog="Example: rowpy show status",
)
