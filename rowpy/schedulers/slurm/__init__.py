"""Runs jobs on Slurm. Only this package knows Slurm's commands, options and states."""
