"""Whole job scripts, as dry runs print them. `python -m tests.golden` writes them afresh."""
