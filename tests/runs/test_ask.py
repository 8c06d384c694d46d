"""Questions: answered from all that was read, checked, and with no effect on the report."""

import json
import re

import pytest
from harness import run_until
from world import PASSAGE, Reply, error

from deep_research.errors import InputError

pytestmark = pytest.mark.slow

QUESTION = "What limited storage and supply?"


def ask(install, report_id, question=QUESTION, search=False):
    asked = install.service.ask_report(report_id, question, search, wait_seconds=0)
    install.drain()
    return install.service.get_answer(report_id, asked.number)


def as_seen(install, report_id):
    return install.service.get_report(report_id, True).model_dump(exclude={"usage"})


def test_an_answer_is_checked_counted_and_kept(install, world, each_database, report):
    service, report_id = install.service, report.report_id
    before, searches = as_seen(install, report_id), len(world.of("tavily"))
    assert service.ask_report(report_id, QUESTION, wait_seconds=0).answer is None
    assert as_seen(install, report_id) == before
    answer = ask(install, report_id)
    assert (answer.number, answer.status) == (1, "completed") and answer.citations.supported
    assert as_seen(install, report_id) == before and len(world.of("tavily")) == searches
    assert service.get_report(report_id).usage.tokens == report.usage.tokens + answer.usage.tokens

    calls = len(world.calls)
    assert ask(install, report_id) == answer and len(world.calls) == calls
    assert service.list_answers(report_id) == [answer]
    exported = json.loads(service.export_report(report_id, "json").read_text("utf-8"))
    assert [a["markdown"] for a in exported["answers"]] == [answer.answer]

    theirs = {source["url"]: source["number"] for source in exported["sources"]}
    assert {int(n) for n in re.findall(r"\[(\d+)\]", answer.answer)} == {
        source.number for source in answer.sources
    }
    for source in answer.sources:
        assert source.number == theirs.get(source.url, max(source.number, len(theirs) + 1))


def test_it_finds_what_no_section_gathered_and_follows_on(install, world, report):
    store, report_id = install.queue.store, report.report_id
    gathered = " ".join(p.text for p in store.reports.passages(report_id).values())
    texts = [store.sources.get(report_id, n).text for n in store.sources.latest(report_id).values()]
    unsaved = next(s for s in re.findall(r"A survey[^.]*", " ".join(texts)) if s not in gathered)
    first = ask(install, report_id)
    found = Reply(json.dumps({"phrases": [unsaved]}))
    world.hook = lambda call: found if '"phrases"' in call.text else None
    ask(install, report_id, "那调查呢？")
    prompt = world.of("prose")[-1].text
    assert any(unsaved in text for _, text in PASSAGE.findall(prompt))
    assert QUESTION in prompt and first.answer[:30] in prompt and "用中文回答" in prompt


def test_a_figure_in_the_question_is_no_source(install, world, report):
    world.hook = lambda call: Reply("It fell 97.31 percent [1].") if call.kind == "prose" else None
    answer = ask(install, report.report_id, "Did the cost of storage fall 97.31 percent?")
    assert answer.answer.endswith("[unverified]") and "97.31" in answer.claims[0].reason


def test_it_searches_only_if_told(install, world, report):
    ask(install, report.report_id)
    answer = ask(install, report.report_id, search=True)
    assert (answer.number, answer.usage.searches) == (2, 2) and answer.citations.supported
    assert ask(install, report.report_id) == answer


def test_a_stopped_question_leaves_the_report_alone_and_resumes(install, world, report):
    service, report_id = install.service, report.report_id
    before = as_seen(install, report_id)
    service.ask_report(report_id, QUESTION, wait_seconds=0)
    service.cancel_report(report_id)
    assert service.get_answer(report_id, 1).status == "cancelled"
    world.hook = lambda call: error(402, "Insufficient Balance") if call.kind == "prose" else None
    failed = ask(install, report_id)
    assert failed.status == "failed" and failed.error and as_seen(install, report_id) == before
    with pytest.raises(InputError, match="no answer yet"):
        service.add_answer(report_id, 1)
    world.hook = lambda call: None
    assert ask(install, report_id).status == "completed"
    assert sum('"phrases"' in call.text for call in world.calls) == 1


def test_questions_and_changes_do_not_disturb_each_other(install, report):
    service, report_id = install.service, report.report_id
    service.revise_section(report_id, 2, "Shorter.")
    service.ask_report(report_id, QUESTION, wait_seconds=0)
    assert install.step() and service.get_report(report_id).status == "queued"
    service.cancel_question(report_id, 1)
    run_until(install, report_id, "write")
    assert install.finish(report_id).version == 2

    service.ask_report(report_id, "And safety?", wait_seconds=0)
    service.restore_version(report_id, 1)
    assert install.finish(report_id).version == 3
    assert service.get_answer(report_id, 2).status == "completed"

    service.edit_section(report_id, 2, "My own words.")
    service.cancel_report(report_id)
    stopped = as_seen(install, report_id)
    assert ask(install, report_id).status == "completed" and as_seen(install, report_id) == stopped
    service.retry_change(report_id)
    assert "My own words." in install.finish(report_id).content


def test_an_answer_becomes_a_section_for_nothing(install, world, report):
    answer, calls = ask(install, report.report_id), len(world.calls)
    install.service.add_answer(report.report_id, 1)
    added = install.finish(report.report_id)
    assert (added.version, added.sections[-1].title, len(world.calls)) == (2, QUESTION, calls)
    assert install.service.section_text(report.report_id, added.sections[-1].id) == answer.answer


def test_an_offline_brief_quotes_its_sources(install, world, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    text = "# Ferry\n\nThe ferry sails at dawn.\n\n# Fees\n\nThe mooring fee is 300 crowns."
    (docs / "harbour.md").write_text(text, "utf-8")
    options = {"planner_provider": "extractive", "writer_provider": "extractive"}
    options["search_api_config"] = {"paths": [str(docs)]}
    report = install.research("The ferry", [{"title": "Ferry"}], options)
    answer = ask(install, report.report_id, "What is the mooring fee?")
    assert answer.answer == "The mooring fee is 300 crowns. [1]" and not world.calls
    assert "do not answer" in ask(install, report.report_id, "Who owns Jupiter?").answer


def test_bad_questions_are_refused(install, report):
    with pytest.raises(InputError, match="question is empty"):
        install.service.ask_report(report.report_id, " ")
    with pytest.raises(InputError, match="no question 1"):
        install.service.get_answer(report.report_id, 1)
    with pytest.raises(InputError, match="queued"):
        install.service.ask_report(install.start(), QUESTION)
