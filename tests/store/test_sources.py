"""Pages that arrive in a burst share a transaction, and each gets its own answer."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from harness import PATIENCE, until

from deep_research.errors import DatabaseUnavailableError
from deep_research.evidence import Document, read_document
from deep_research.store import sources as module


@pytest.fixture
def steps(install, each_database):
    """Return a claimed step of each of two reports."""
    ready = [install.rows(install.start()).steps[0] for _ in range(2)]
    return [install.queue.runner._claim(step.id, step.id)[1] for step in ready]


def burst(sources, pages, again=False):
    with ThreadPoolExecutor(len(pages)) as threads, sources._turn:
        futures = [threads.submit(sources.keep, s, {p.url: p}, again) for s, p in pages]
        until(lambda: len(sources._waiting) == len(pages), "every page")
    return futures


def test_a_lost_claim_saves_nothing_and_costs_no_other_page(install, steps, monkeypatch):
    store, begun = install.queue.store, []
    transaction = store.database.transaction
    monkeypatch.setattr(store.database, "transaction", lambda: begun.append(1) or transaction())
    claims = [*steps, steps[0], replace(steps[0], token="earlier")]
    pages = [(step, Document(url, "", url)) for step, url in zip(claims, "abcd", strict=True)]
    *kept, lost = (future.result(PATIENCE) for future in burst(store.sources, pages))
    assert lost is None and not store.sources.find(steps[0].report_id, ["d"]) and len(begun) == 1
    for (step, page), ids in zip(pages, kept, strict=False):
        assert store.sources.get(step.report_id, ids[page.url]) == page


@pytest.mark.parametrize(("again", "texts"), [(False, 1), (True, 3)])
def test_the_first_at_an_address_stays_unless_it_is_read_again(install, steps, again, texts):
    pages = [(steps[0], Document("a", "", text)) for text in "xyz"]
    futures = burst(install.queue.store.sources, pages, again)
    assert len({future.result(PATIENCE)["a"] for future in futures}) == texts


def test_every_page_learns_of_an_outage(install, steps, monkeypatch):
    def fail(*_):
        raise DatabaseUnavailableError("Gone")

    monkeypatch.setattr(module, "_keep", fail)
    futures = burst(install.queue.store.sources, [(s, Document("a", "", "A")) for s in steps])
    assert all(isinstance(f.exception(PATIENCE), DatabaseUnavailableError) for f in futures)


def test_a_source_keeps_its_tables_and_its_id_follows_their_data(install, steps):
    sources, step = install.queue.store.sources, steps[0]
    one, other = (read_document(b"Shop,Sales\na,%d" % n, "file:///a.csv") for n in (1, 2))
    # A cell may show the same rounded text for another value.
    versions = [one, replace(one, tables=other.tables), replace(one, tables=None)]
    ids = [sources.keep(step, {"a": document}, again=True)["a"] for document in versions]
    loaded = [sources.get(step.report_id, source_id).tables for source_id in ids]
    assert [tables and tuple(tables) for tables in loaded] == [one.tables, other.tables, None]
