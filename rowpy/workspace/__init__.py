"""The disk becomes an index of names, values and products."""
