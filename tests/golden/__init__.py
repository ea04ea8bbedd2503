"""What dry runs print: whole in kinds/, and only the directives and the launcher's line in sites/.

`python -m tests.golden` writes them afresh.
"""
