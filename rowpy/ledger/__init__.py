"""The durable record of what was submitted and how it ended (docs/architecture/ledger.md)."""
