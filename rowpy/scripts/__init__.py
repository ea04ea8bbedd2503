"""A batch becomes the text of a script."""
