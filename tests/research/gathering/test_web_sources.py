"""A step's sources, as they grow from round to round."""

from types import SimpleNamespace

from deep_research.evidence import Document, passages
from deep_research.evidence.document import Block, text_of
from deep_research.research.gathering.web_sources import WebSources
from deep_research.research.passage_ranking import GrowingIndex

SAID = "The buyer shall pay 1,250 dollars for each pump within thirty days."
AIMS = ["pump dollars", "valve"]


def source(url, *texts, page=None):
    blocks = tuple(Block("paragraph", text, page=page) for text in texts)
    return Document(url, "", text_of(blocks), blocks=blocks)


PAGE, MIRROR = source("page", SAID), source("mirror", SAID)
PRINTED = source("printed", SAID.replace(" within", ", within"), page=1)
VALVES = source("valves", "A valve costs 95 dollars.", "A pump has two of them.")


def test_a_copy_is_left_out_whenever_it_arrives_and_in_whichever_format():
    sources = {d.url: d for d in (PAGE, MIRROR, VALVES, PRINTED)}
    web_sources = WebSources(SimpleNamespace(journal=SimpleNamespace(source=sources.get)), None)
    web_sources.add_known(["page", "mirror"])
    assert web_sources.documents == [PAGE]
    web_sources.add_known(["valves"])
    assert web_sources.documents == [PAGE, VALVES]
    web_sources.add_known(["printed"])
    assert web_sources.documents == [VALVES, PRINTED]


def test_later_rounds_rank_as_a_fresh_index_would_and_split_only_what_is_new(monkeypatch):
    rounds = [[PAGE], [PAGE, VALVES], [PAGE, VALVES], [VALVES, PRINTED]]
    expected = [GrowingIndex().rank(documents, AIMS) for documents in rounds]
    split, original = [], passages.split_passages
    monkeypatch.setattr(passages, "split_passages", lambda d: split.append(d) or original(d))
    index = GrowingIndex()
    assert [index.rank(documents, AIMS) for documents in rounds] == expected
    assert split == [PAGE, VALVES, VALVES, PRINTED]
