"""TOML files become validated, frozen records."""
