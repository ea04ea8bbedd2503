"""Run the same steps over thousands of directories, on a laptop or a Slurm cluster."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from rowpy.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # The command line imports this package too, and must not pay for the whole API.
        if name == "__all__" or name[:1].isupper():
            return getattr(import_module("rowpy.api"), name)
        raise AttributeError(f"module 'rowpy' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return [*import_module("rowpy.api").__all__, "__version__"]
