"""A small workflow of two steps."""

SWEEP = """
    [workspace]
    value_file = "value.json"

    [default.action]
    group.maximum_size = 1
    retry.grace = 0

    [[action]]
    name = "simulate"
    command = "echo {directory} >> ran; (exit {/code}) && touch workspace/{directory}/out.dat"
    products = ["out.dat"]

    [[action]]
    name = "analyse"
    command = "touch workspace/{directory}/result"
    products = ["result"]
    previous_actions = ["simulate"]
"""


def make_sweep(project, more=""):
    """Directories a, b and c. `simulate` fails in b."""
    project.workflow(SWEEP + more)
    project.directories(
        {"a": {"t": 1, "code": 0}, "b": {"t": 1.5, "code": 3}, "c": {"t": 2, "code": 0}}
    )
    return project
