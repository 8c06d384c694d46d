"""A worker keeps the index of what a report has read from one step to the next."""

import weakref

from harness import until

from deep_research.evidence import PassageIndex
from deep_research.runs import source_index
from deep_research.runs.source_index import LastIndex


def empty():
    return PassageIndex([])


def test_questions_share_an_index_until_the_report_reads_more(install, monkeypatch):
    report_id = install.research().report_id
    sizes = []

    def counted(documents):
        sizes.append(len(documents))
        return PassageIndex(documents)

    def ask(question, search=False):
        install.service.ask_report(report_id, question, search, wait_seconds=0)
        install.drain()
        assert install.rows(report_id).runs[-1].state == "done"

    monkeypatch.setattr(source_index, "_LAST", LastIndex())
    monkeypatch.setattr(source_index, "PassageIndex", counted)
    ask("What does storage cost?")
    ask("Is it safe?")
    assert len(sizes) == 1
    ask("Who supplies lithium?", search=True)
    first, second = sizes
    assert second > first


def test_an_index_is_let_go_before_the_next_is_built():
    last = LastIndex()
    first = weakref.ref(last.get("one report", empty))
    assert first() is last.get("one report", empty)

    def build():
        assert first() is None
        return empty()

    last.get("another report", build)
    assert first() is None


def test_an_index_that_nobody_uses_is_let_go():
    last = LastIndex(kept_seconds=0)
    index = weakref.ref(last.get("report", empty))
    until(lambda: index() is None, "the index to go")
