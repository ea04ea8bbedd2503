"""Submits again and again, until nothing more can progress."""
