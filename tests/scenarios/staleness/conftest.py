import pytest

from tests.scenarios.staleness.study import Study


@pytest.fixture
def study(project):
    """A Study that has run to its end on this machine."""
    project.env["ROW_CLUSTER"] = "none"
    study = Study(project)
    assert len(study.run()) == 8
    return study
