"""Status, explanations and usage figures, as data. docs/json.md gives their shapes."""
