"""Status, explanations and usage figures, as data. See docs/reference/json.md."""
