"""Helpers for tests and benchmarks. The fixtures that hand them out are in conftest.py."""
