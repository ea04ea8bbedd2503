"""The commands that change a project without running jobs, one file for each."""
