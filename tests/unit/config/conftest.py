import pytest

from rowpy.config.workflow import load_workflow
from rowpy.support.errors import ConfigError


@pytest.fixture
def load(project):
    """Write workflow.toml, and return the Workflow that it gives."""

    def load(text):
        project.workflow(text)
        return load_workflow(str(project.root))

    return load


@pytest.fixture
def refusal(load, project):
    """Write workflow.toml, and return what the error says after the file's path."""

    def refusal(text):
        with pytest.raises(ConfigError) as error:
            load(text)
        path = str(project.root / "workflow.toml")
        assert str(error.value).startswith(path)
        return str(error.value).removeprefix(path).lstrip(",: ")

    return refusal
