"""How the stages talk to whoever is waiting for them."""


class Feedback:
    """Sends messages to the `rowpy` logger. The command line overrides it."""

    def warn(self, message: str) -> None:
        import logging

        logging.getLogger("rowpy").warning(message)

    def tell(self, message: str) -> None:
        """Say what is being done."""

    def detail(self, message: str) -> None:
        """Say something that only a curious user wants to know."""

    def progress(self, label: str, done: int, total: int) -> None:
        """Report on long work. The last call for a label has done == total."""
