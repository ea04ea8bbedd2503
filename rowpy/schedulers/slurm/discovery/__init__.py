"""Describes the live Slurm as a cluster file."""
