import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from deep_research.errors import ConfigError, StorageError, TransientError
from deep_research.messages import Message
from deep_research.providers.files import cache
from deep_research.providers.files.discovery import PassingFaultError
from deep_research.providers.files.search import LocalSearch


@pytest.fixture
def reads(monkeypatch):
    """The name of each file that was given to a reader."""
    names, read = [], cache._read

    def noting(version, *rest):
        names.append(Path(version.path).name)
        return read(version, *rest)

    monkeypatch.setattr(cache, "_read", noting)
    return names


def entries(kept):
    return list(kept.glob("*/*-*"))


def test_only_a_file_that_changed_is_read_again(engine, notes, kept, reads):
    (notes / "broken.pdf").write_bytes(b"%PDF-1.4 broken")
    with ThreadPoolExecutor(6) as pool:
        found = set(pool.map(lambda _: LocalSearch([str(notes)], 2, kept).warnings, range(6)))
    assert found == {engine().warnings} and engine(notes / "tides.md").files
    assert sorted(reads) == ["bread.txt", "broken.pdf", "tides.md"]
    (notes / "bread.txt").write_text("Bread needs yeast to rise.", "utf-8")
    assert engine().search("yeast").passages and reads[3:] == ["bread.txt"]


def test_a_passing_fault_is_not_remembered(engine, monkeypatch):
    def locked(*_):
        raise PassingFaultError(Message("unreadable_unopened", cause="in use"))

    with monkeypatch.context() as patch, pytest.raises(ConfigError, match="in use"):
        patch.setattr(cache, "_read", locked)
        engine().search("bread")
    assert engine().search("bread").passages


def test_other_readers_read_again(engine, reads, monkeypatch):
    engine().search("bread")
    monkeypatch.setattr(cache, "readers_version", lambda: "other")
    assert engine().search("bread").passages and len(reads) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: bytes(len(data)),
        lambda data: b"\xff" * len(data),
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes(9),
    ],
)
def test_a_damaged_cache_is_mended(engine, kept, damage):
    before = engine().search("bread and tides")
    for file in kept.glob("*/*"):
        file.write_bytes(damage(file.read_bytes()))
    assert engine().search("bread and tides") == before


def test_the_cache_may_be_deleted_while_in_use(engine, notes, kept):
    search = engine()
    assert search.files
    shutil.rmtree(kept)
    assert search.index.passages[0].text == "Bread rises."
    (notes / "tides.md").write_text("No tides.", "utf-8")
    with pytest.raises(TransientError, match=r"tides\.md changed"):
        search.search("tides")


def test_a_search_keeps_the_version_that_it_began_with(engine, notes):
    search = engine()
    assert search.files
    (notes / "bread.txt").write_text("Bread needs yeast.", "utf-8")
    assert engine().search("bread").passages[0].text == "Bread needs yeast."
    assert search.search("bread").passages[0].text == "Bread rises."


def test_old_versions_and_deleted_files_are_forgotten(engine, notes, kept):
    assert engine().files
    for entry in entries(kept):
        os.utime(entry, (0, 0))
    (notes / "bread.txt").write_text("Bread needs yeast.", "utf-8")
    assert engine().files and len(entries(kept)) == 2
    (notes / "tides.md").unlink()
    assert engine().files and len(entries(kept)) == 1
    shutil.rmtree(notes)
    cache.FileCache(kept).tidy()
    assert not entries(kept)


def test_a_cache_that_cannot_be_written_is_named(engine, kept):
    kept.write_text("In the way.", "utf-8")
    with pytest.raises(StorageError, match="Cannot keep the index"):
        engine().search("bread")


def test_the_cache_is_not_among_the_files(engine, tmp_path):
    assert engine(tmp_path).files and engine(tmp_path).warnings == ()


def test_reading_stops_when_asked(engine, notes, reads):
    def check():
        raise KeyError

    for n in range(200):
        (notes / f"{n}.txt").write_text(f"Note {n}.", "utf-8")
    with pytest.raises(KeyError):
        engine(check=check).search("bread")
    assert len(reads) < 200
