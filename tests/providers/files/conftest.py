import pytest

from deep_research.providers.files import cache, library
from deep_research.providers.files.search import LocalSearch


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    parts = (f"## Bay {n}\n\nThe tides of bay {n} are high.\n" for n in range(9))
    (folder / "tides.md").write_text("\n".join(parts), "utf-8")
    (folder / "bread.txt").write_text("Bread rises.", "utf-8")
    return folder


@pytest.fixture
def kept(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def engine(notes, kept):
    """Makes a search of the notes that, like a new worker's, has nothing in memory."""

    def make(*paths, **more):
        library._library.cache_clear()
        cache._loaded.clear()
        return LocalSearch(list(map(str, paths or [notes])), 2, kept, **more)

    return make
