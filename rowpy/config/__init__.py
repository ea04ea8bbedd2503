"""Stage 1: TOML files become validated, frozen records."""
