import pytest

from tests.compile.headers import HEADERS
from tests.compile.project import SOURCES, Project
from tests.compile.toolkits import toolkit
from tests.support import trees
from tests.support.program import Cudaenv


def project_with(release, folder):
    project = Project(Cudaenv(folder), toolkit(release))
    project.write(SOURCES)
    return project


@pytest.fixture
def project(tmp_path):
    """A small project with the newest nvcc, and an empty cache."""
    return project_with("13.2", tmp_path)


@pytest.fixture(params=["12.2", "13.2"])
def each_project(request, tmp_path):
    """The same for an old and a new nvcc, whose plans differ."""
    return project_with(request.param, tmp_path)


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    """The option that replaces CUDA's runtime headers, for tests that are about other files."""
    folder = tmp_path_factory.mktemp("stand-ins")
    trees.write(folder, HEADERS)
    return f"-I{folder}/include"
