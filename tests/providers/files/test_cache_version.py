"""Files are read again when the code that reads them changes, and only then."""

import shutil
from pathlib import Path

import pytest

import deep_research
from deep_research.providers.files import cache_version
from deep_research.providers.files.cache_version import readers_version, reading_code

pytestmark = pytest.mark.slow

SOURCE = Path(deep_research.__file__).parent


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Point the version at a copy of the source, and return a function that adds to a file there."""
    copy = shutil.copytree(SOURCE, tmp_path / SOURCE.name, ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(cache_version, "_SOURCE_ROOT", tmp_path)

    def add(name, code):
        with (copy / name).open("a", encoding="utf-8") as file:
            file.write(f"{code}\n")
        reading_code.cache_clear()

    return add


def test_comments_docstrings_and_layout_do_not_count(edit):
    edit("evidence/one.py", "def f(a):\n    return [a, 'b']")
    edit("evidence/text.py", "import deep_research.evidence.one")
    before = readers_version()
    (cache_version._SOURCE_ROOT / SOURCE.name / "evidence/one.py").unlink()
    edit(
        "evidence/one.py", '"""New."""\n\n# New.\ndef f(a):\n  "New."\n  return [\n    a, "b",\n  ]'
    )
    assert readers_version() == before


def test_ranking_and_checking_do_not_count(edit):
    before = readers_version()
    for name in (
        "passages",
        "addresses",
        "claims/formulas",
        "claims/matching",
        "claims/objections",
    ):
        edit(f"evidence/{name}.py", "NEW = 1")
    assert readers_version() == before


@pytest.mark.parametrize(
    "name",
    [
        "evidence/reading/pdf/visible_text.py",  # It is imported only inside a function.
        "evidence/reading/pdf/ocr.py",  # It is imported by name from its package.
        "evidence/postings.py",
        "providers/files/cache_entries.py",
    ],
)
def test_the_code_that_reads_or_indexes_counts(edit, name):
    before = readers_version()
    edit(name, "NEW = 1")
    assert readers_version() != before


def test_a_module_counts_once_a_reader_imports_it(edit):
    edit("core/new.py", "LIMIT = 1")
    edit("evidence/text.py", "from deep_research.core.new import LIMIT")
    before = readers_version()
    edit("core/new.py", "LIMIT = 2")
    assert readers_version() != before


def test_a_library_counts(edit, tmp_path, monkeypatch):
    edit("evidence/text.py", "import new_library")
    before = readers_version()
    (tmp_path / "new_library.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert readers_version() != before
