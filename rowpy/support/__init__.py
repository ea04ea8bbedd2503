"""Plumbing that every stage may use."""
