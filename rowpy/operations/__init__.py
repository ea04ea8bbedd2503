"""One file for each other command that changes a project."""
