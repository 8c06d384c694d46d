import pytest
from harbour import Harbour


@pytest.fixture
def report(install):
    """A completed report, whose sections are Summary, Cost and Safety with the ids 1 to 3."""
    return install.research()


@pytest.fixture(params=["files", "pages"])
def harbour(install, tmp_path, request):
    (tmp_path / "docs").mkdir()
    return Harbour(install, tmp_path / "docs" if request.param == "files" else None)


@pytest.fixture
def pages(install):
    return Harbour(install, None)
