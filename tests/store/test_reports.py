"""Any text can be saved, and both databases give the same back."""

from dataclasses import replace

import pytest
from harness import SECTIONS
from world import Reply, error

from deep_research.core.records import Claim, Report, SavedPassage, Section, Step, Usage
from deep_research.core.requests import (
    ReviseRequest,
)
from deep_research.messages import Message, verbatim

UNSTORABLE = "a\x00b\ud800c"
AWKWARD = "储能 😀 'x' \"y\" \\u0000 \\ %s ? $1\r\n\t"


def round_trip(store, text):
    said = Message("gave_up", count=8, cause=verbatim(text))
    report = Report("r", text, text, "en", "2026-01-01", questions=(text,), error=said)
    step = Step("r/1/write/1", "r", 1, "write", 1, error=said, warnings=(said,))
    section = Section(1, text, text)
    with store.reports.creating(replace(report, sections=(section,))) as transaction:
        transaction.add_run(ReviseRequest(1, text), [section])
        transaction.add_passages([SavedPassage(2**40, *[text] * 5)] * 2)
        claims = (Claim(text, (2**40,), "supported"),)
        transaction.save_section(replace(section, text=text, claims=claims, evidence=(2**40,)))
        transaction.add_steps([step])
    return transaction.report, store.reports.get("r"), store.reports.passages("r")


@pytest.mark.parametrize("text", [AWKWARD, AWKWARD * 10_000], ids=["awkward", "long"])
def test_text_comes_back_as_it_was(install, each_database, text):
    saved, loaded, passages = round_trip(install.queue.store, text)
    assert loaded == saved and passages == {2**40: SavedPassage(2**40, *[text] * 5)}


def test_what_a_database_cannot_hold_is_dropped(install, each_database):
    _, loaded, passages = round_trip(install.queue.store, UNSTORABLE)
    [section], [step] = loaded.sections, loaded.steps
    assert {loaded.topic, section.text} == {"abc"}
    assert {*loaded.questions, section.claims[0].sentence} == {"a\x00bc"}
    assert {str(said)[-5:] for said in (loaded.error, step.error, *step.warnings)} == {" a\x00bc"}
    assert passages == {2**40: SavedPassage(2**40, *["abc"] * 5)}


def test_the_journal_replays_an_answer_exactly(install, each_database):
    report_id, store = install.start(), install.queue.store
    _, step = install.queue.runner._claim(install.rows(report_id).steps[0].id, "token")
    answer = {"text": UNSTORABLE + AWKWARD * 10_000}
    for _ in range(2):
        assert store.calls.save(step, "key", answer, Usage(prompt_tokens=2**33, model_calls=1))
    assert store.calls.of(step) == {"key": answer}
    assert install.rows(report_id).usage == Usage(prompt_tokens=2**33, model_calls=1)


@pytest.mark.slow
def test_unstorable_text_from_outside_stops_no_report(install, world, each_database):
    def spoil(call):
        if call.kind == "tavily":
            results = world.tavily(call).body["results"]
            fields = ("url", "title", "content", "raw_content")
            return Reply({"results": [r | {f: r[f] + UNSTORABLE for f in fields} for r in results]})
        if len(world.calls) == 1:
            return error(503, UNSTORABLE)
        if call.kind == "prose":
            return Reply(UNSTORABLE + world.model_text(call))
        return None

    world.hook = spoil
    report = install.research(f"Storage {UNSTORABLE}", sections=SECTIONS[1:2])
    assert (report.status, report.topic) == ("completed", "Storage abc"), report.error
    assert "[1]" in report.content and "\x00" not in report.content


def test_search_takes_wildcards_as_text(install, each_database):
    topics = ["100% solar", "100 solar farms", "a_b", "axb", "C:\\new", "储能成本", "it's"]
    for topic in topics:
        install.service.create_report_plan(topic, sections=SECTIONS)
    expected = {
        "%": ["100% solar"],
        "100% SOLAR": ["100% solar"],
        "_": ["a_b"],
        "a_b": ["a_b"],
        "\\": ["C:\\new"],
        "成本": ["储能成本"],
        "'": ["it's"],
        "1%r": [],
    }
    found = {query: [r.topic for r in install.service.list_reports(query)] for query in expected}
    assert found == expected


def test_completion_clears_the_journal_of_an_outline_that_failed(install, world, each_database):
    world.hook = lambda call: Reply("No outline.") if call.kind == "plan" else None
    report_id, store = install.plan().report_id, install.queue.store
    [plan] = install.rows(report_id).steps
    assert store.calls.of(plan)
    install.service.update_report_outline(report_id, SECTIONS[:1], confirm=True)
    install.service.generate_report(report_id)
    assert install.finish(report_id).status == "completed" and not store.calls.of(plan)
