"""Stage 3: the disk becomes an index of names, values and products."""
