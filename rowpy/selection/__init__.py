"""Stage 4: the index, the ledger and queue states become status and groups. No I/O."""
