"""Finds out what the jobs have done, and keeps the ledger up to date."""
