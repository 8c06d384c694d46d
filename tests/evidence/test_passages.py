from concurrent.futures import ThreadPoolExecutor

import pytest

from deep_research.evidence import Document, PassageIndex
from deep_research.evidence.text import count_tokens

LONG = " ".join(f"Sentence number {n} is about the tides of the sea." for n in range(200))


def index_of(*texts):
    return PassageIndex(Document(f"doc{n}", "", text) for n, text in enumerate(texts))


def best(index, query):
    return index.select(query, 1000)[0].url


@pytest.mark.parametrize("budget", [3, 30, 250, 1000])
def test_a_selection_fits_its_budget(budget):
    passages = index_of(LONG).select("tides", budget)
    assert passages and sum(count_tokens(p.text) for p in passages) <= budget
    assert all(p.text in LONG for p in passages)


def test_only_matches_are_returned():
    index = index_of("Tides follow the Moon.", "Bread rises.", "面包是软的。")
    assert [p.url for p in index.select("What is the tide?", 1000)] == ["doc0"]
    assert index.select("the", 1000) == index.select("潮汐是什么的", 1000) == []
    assert index.select("tides", 0) == index_of().select("tides", 99) == []


def test_chinese_needs_no_spaces():
    index = index_of("能本储成四个字。", "储能很重要。", "电化学储能的度电成本持续下降。")
    assert best(index, "储能 成本") == "doc2"


def test_terms_in_one_sentence_beat_terms_apart():
    index = index_of("Storage is big. Cats lower prices.", "Cats are big. Storage lowers prices.")
    assert best(index, "price of storage") == "doc1"


def test_titles_and_headings_are_searched():
    index = PassageIndex(
        [Document("a", "Tides", "Twice a day."), Document("b", "", "# Yeast\nAlive.")]
    )
    assert (best(index, "tides"), best(index, "yeast")) == ("a", "b")


def test_ties_keep_document_order_and_copies_are_dropped():
    found = index_of("Tides rise.", "Tides fall.", "Tides rise.").search("tides", 5)
    assert [passage.url for passage, _ in found] == ["doc0", "doc1"]
    assert found[0][1] == found[1][1] > 0


def test_threads_get_the_same_answers():
    index, queries = index_of(LONG), [f"numbering {n} tides" for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda query: index.search(query, 3), queries))
    assert together == [index.search(query, 3) for query in queries]


def test_evidence_keeps_a_list_whole_and_leaves_weak_matches_out():
    steps = [
        f"- Step {word} is to check the {word} and write down all that you see."
        for word in "ab" * 10
    ]
    steps[-1] = "- Last, run the distribution upgrade."
    manual = "# Upgrading\n\nDo these in order:\n\n" + "\n\n".join(steps)
    other = "Locales are set per user. " * 20 + "They run at login."
    index = PassageIndex([Document("manual", "Manual", manual), Document("other", "Other", other)])
    assert "in order" not in index.search("run distribution upgrade", 1)[0][0].text
    [passage] = index.evidence("run distribution upgrade", 5)
    assert passage.text == manual.partition("\n\n")[2] and passage.heading == "Upgrading"


def test_a_version_number_is_one_term():
    texts = {
        "right": "Fixed in version 3.11.0.",
        "wrong": "Version 3.0.11, version 11.3, version 3.0.",
    }
    index = PassageIndex(Document(url, "", text) for url, text in texts.items())
    assert [passage.url for passage, _ in index.search("3.11.0", 5)] == ["right"]


def test_a_search_is_not_swayed_by_those_before_it():
    first, second = "Storage lowers prices.", "Storage of grain needs storage bins."
    used = index_of(first)
    used.search("storage prices", 5)
    used.add([Document("doc1", "", second)])
    used.search("grain storage", 5)
    assert used.search("storage prices", 5) == index_of(first, second).search("storage prices", 5)
