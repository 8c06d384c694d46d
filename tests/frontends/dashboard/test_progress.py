"""The page of a report that is being made, and its timeline."""

import re
from html import escape

import pytest
from dashboards import MARKUP, click, html
from harness import run_until
from world import error

pytestmark = pytest.mark.slow


def test_progress_shows_queries_sources_and_finished_sections(install, world, visit):
    report_id = install.start()
    while not install.service.get_report(report_id).progress.completed:
        assert install.step()
    app = visit(report=report_id)
    page = html(app)
    assert all(call.text in page for call in world.of("tavily"))
    assert any(url in page for url in world.found())
    assert "1 / 3" in page and "dr-cite" in page and "ui-bar ui-step-write" in page
    click(app, "cancel")
    assert install.rows(report_id).status == "cancelled"
    click(app, "retry")
    assert install.finish(report_id).status == "completed"


def test_progress_shows_open_questions_and_the_time_to_the_next_try(install, world, visit):
    install.env["DEEP_RESEARCH_RETRY_DELAY"] = "600"
    world.hook = lambda call: error(503, "Busy") if call.kind == "tavily" else None
    report_id = install.start(depth="standard")
    install.step()
    questions = [q for step in install.rows(report_id).steps for q in step.questions]
    page = html(visit(report=report_id))
    assert questions and all(question in page for question in questions)
    assert re.search(r"Trying again in \d+:\d\d\.", page)


def test_failed_planning_shows_its_cause_and_can_be_retried(install, world, visit):
    world.hook = lambda call: error(402, "Insufficient Balance")
    report_id = install.plan().report_id
    app = visit(report=report_id)
    assert "Insufficient Balance" in html(app)
    world.hook = lambda call: None
    click(app, "retry")
    assert install.finish(report_id).status == "draft"


def test_the_timeline_leaves_out_idle_time(install):
    report_id = install.research().report_id
    times = {"gather": (1000, 1010), "write": (5000, 5020), "assemble": (9000, 9001)}
    times |= {"storyline": (3000, 3004), "check": (5010, 5025)}
    with install.queue.store.reports.editing(report_id) as edit:
        for step in edit.report.steps:
            edit.set_step(step.id, started_at=times[step.kind][0], finished_at=times[step.kind][1])
    spans = {(s.kind, s.start, s.end) for s in install.service.activity(report_id).spans}
    assert spans == {
        ("gather", 0, 10),
        ("storyline", 10, 14),
        ("write", 14, 34),
        ("check", 24, 39),
        ("editor", 39, 40),
    }


def test_a_resumed_step_counts_only_its_time_at_work(install):
    report_id = install.start(sections=["A"])
    with install.queue.store.reports.editing(report_id) as edit:
        edit.set_step(edit.report.steps[0].id, started_at=1000, finished_at=1010)
    install.step()
    assert 10 < install.service.activity(report_id).seconds < 1000


@pytest.mark.parametrize(("lang", "word"), [("en", "Checking"), ("zh", "核查中")])
def test_a_section_shows_that_it_is_being_checked(install, visit, monkeypatch, lang, word):
    run_until(install, report_id := install.start(), "write")
    assert "ui-checking" not in html(visit(report=report_id, lang=lang))
    monkeypatch.setattr("deep_research.service.backend.Backend.workers", lambda self: ["one"])
    assert f'ui-checking">{word}<' in html(visit(report=report_id, lang=lang))


def test_the_storyline_is_shown_as_text_once_there_is_one(install, world, visit):
    world.storyline = lambda call: {"storyline": MARKUP}
    report_id = install.start()
    assert "ui-storyline" not in html(visit(report=report_id))
    run_until(install, report_id, "storyline")
    page = html(visit(report=report_id))
    assert escape(MARKUP) in page and "ui-bar ui-step-storyline" in page


def test_the_pulse_changes_with_each_step_and_not_with_the_time(install):
    service, report_id = install.service, install.start()
    states = [service.pulse(report_id).state]
    while install.step():
        states.append(service.pulse(report_id).state)
        assert service.pulse(report_id).state == states[-1]
    assert len(set(states)) == len(states) > 3
