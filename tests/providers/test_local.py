import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from deep_research.core.records import Usage
from deep_research.errors import ConfigError, StorageError, TransientError
from deep_research.evidence import PassageIndex
from deep_research.messages import Message, verbatim
from deep_research.providers.files import cache, file_warnings, library
from deep_research.providers.files.discovery import PassingFaultError, read_file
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


def test_a_search_gives_passages_and_their_documents(engine, notes):
    found = engine().search("tides in bay 7")
    assert [passage.text for passage in found.passages] == ["The tides of bay 7 are high."]
    assert found.documents == (read_file(notes / "tides.md"),) and found.usage == Usage(searches=1)
    assert len(engine().search("tides").passages) == 6
    assert engine().search("volcano").passages == ()
    assert engine().files == {"bread.txt": 1, "tides.md": 9}


def test_ranking_is_that_of_an_index_in_memory(engine, notes):
    pick = random.Random(1).choices
    words = [*"潮汐月球引力", "tide", "moon", "bay", "salt", "wind", "3.5", "storm."]
    for n in range(5):
        parts = (f"## {pick(words)[0]}\n\n{' '.join(pick(words, k=30))}" for _ in range(20 * n + 1))
        (notes / f"{n}.md").write_text("\n\n".join(parts), "utf-8")
    stored, whole = engine().index, PassageIndex(map(read_file, sorted(notes.iterdir())))
    assert list(stored.passages) == list(whole.passages)
    for query in (" ".join(pick(words, k=3)) for _ in range(10)):
        assert stored.search(query, 60) == whole.search(query, 60) != []
        assert stored.evidence(query, 9) == whole.evidence(query, 9)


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


def test_one_warning_counts_and_names_what_was_skipped(engine, notes):
    for n in range(30):
        (notes / f"{n:02}.png").write_bytes(b"\x89PNG")
    (notes / "empty.txt").touch()
    (notes / "huge.txt").write_bytes(b"a" * (25 * 2**20 + 1))
    assert list(map(str, engine().warnings)) == [
        "Skipped 32 files or folders. empty.txt: it has no text. huge.txt: it is larger than 25 MB. "
        "00.png, 01.png, 02.png, 03.png, 04.png and 25 more: "
        "it is a picture, a recording, a font or a style sheet."
    ]
    [gone] = engine(notes / "tides.md", notes / "gone").warnings
    assert str(gone) == "Skipped gone: it no longer exists."


def test_warnings_are_bounded():
    files = [(f"{n}.pdf", verbatim(f"Cause {n}.")) for n in range(1000)]
    parts = file_warnings.unread_parts([(name, [cause]) for name, cause in files])
    assert str(parts[0]) == "0.pdf was read only in part. Cause 0."
    assert len("".join(map(str, [*parts, *file_warnings.skipped(files)]))) < 1000


def test_a_document_in_two_formats_is_one_source(engine, notes):
    shutil.copy(notes / "bread.txt", notes / "copy.txt")
    text = "The harbour took 310 boats in the year, and the quay was mended after the storm."
    (notes / "harbour.md").write_text(f"# Port\n\n{text}", "utf-8")
    (notes / "harbour.txt").write_text(text, "utf-8")
    (notes / "last year.txt").write_text(text.replace("310", "290"), "utf-8")
    for search in (engine(), engine()):
        assert list(search.files) == ["bread.txt", "harbour.md", "last year.txt", "tides.md"]
        assert "harbour.txt has the same text as harbour.md" in str(*search.warnings)


def test_nothing_to_read_names_the_files_and_the_causes(engine, tmp_path, kept):
    (folder := tmp_path / "photos").mkdir()
    (folder / "photo.png").write_bytes(b"\x89PNG")
    with pytest.raises(ConfigError, match=r"photo\.png: it is a picture") as failure:
        engine(folder).search("tides")
    assert str(folder) in str(failure.value)
    with pytest.raises(ConfigError, match="--docs"):
        LocalSearch([], 5, kept).search("tides")
