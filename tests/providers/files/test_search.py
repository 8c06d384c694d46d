import random
import shutil

import pytest

from deep_research.core.records import Usage
from deep_research.errors import ConfigError
from deep_research.evidence import PassageIndex
from deep_research.providers.files.discovery import read_file
from deep_research.providers.files.search import LocalSearch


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
