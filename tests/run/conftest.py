from tests.jobs.conftest import anywhere

__all__ = ["anywhere"]
