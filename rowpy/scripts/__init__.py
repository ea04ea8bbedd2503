"""Stage 6: a batch becomes the text of a script."""
