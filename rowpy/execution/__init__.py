"""Drives the stages: survey, submit, recover, cancel and run."""
