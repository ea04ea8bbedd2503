import pytest


@pytest.fixture(params=["project", pytest.param("slurm_project", marks=pytest.mark.slurm)])
def anywhere(request):
    """A project on this machine, and then one on Slurm."""
    project = request.getfixturevalue(request.param)
    project.env.setdefault("ROW_CLUSTER", "none")
    return project
