"""The review of an outline in the dashboard."""

import pytest
from dashboards import click, html, outlined_report, run, saved_outline
from world import error

pytestmark = pytest.mark.slow


def test_outline_edits_are_saved_as_they_are_made(install, visit):
    report_id = outlined_report(install)
    app = visit(report=report_id)
    run(app.text_input(f"outline-{report_id}-title-2").set_value("Prices"))
    run(app.toggle(f"outline-{report_id}-research-1").set_value(True))
    for key in ("icon-down-1", "add", "icon-up-4", "icon-remove-3"):
        click(app, key)
    assert saved_outline(install, report_id) == [
        ("Prices", True),
        ("Summary", True),
        ("New section", True),
    ]
    titles = [field.value for field in visit(report=report_id).text_input]
    assert titles[2:] == ["Prices", "Summary", "New section"]


def test_the_reader_is_set_and_cleared(install, visit):
    report_id = outlined_report(install)
    app = visit(report=report_id)
    for reader in ("CTO", ""):
        run(app.text_input(f"outline-{report_id}-reader-0").set_value(reader))
        assert install.service.get_report(report_id).reader == reader


def test_an_edit_keeps_what_another_client_changed(install, visit):
    report_id = outlined_report(install)
    app = visit(report=report_id)
    sections = install.service.get_report(report_id).sections
    sections[0].title = "Theirs"
    install.service.update_report_outline(report_id, sections)
    run(app.text_input(f"outline-{report_id}-title-2").set_value("Mine"))
    assert [field.value for field in app.text_input][2:] == ["Theirs", "Mine", "Safety"]


@pytest.mark.parametrize(("title", "status"), [("Prices", "queued"), ("", "draft")])
def test_an_edit_that_arrives_with_the_confirmation(install, visit, title, status):
    report_id = outlined_report(install)
    app = visit(report=report_id)
    app.text_input(f"outline-{report_id}-title-2").set_value(title)
    click(app, "confirm")
    report = install.service.get_report(report_id)
    assert (report.status, report.sections[1].title) == (status, title or "Cost")
    assert ("is empty" in html(app)) == (not title)


@pytest.mark.parametrize("sections", [["Theirs", {"id": 2, "title": "Other"}], ["Only"], None])
def test_a_late_edit_is_set_aside_with_its_words(install, visit, sections):
    report_id = outlined_report(install)
    app = visit(report=report_id)
    install.service.update_report_outline(report_id, sections, confirm=not sections)
    if not sections:
        install.service.generate_report(report_id)
    before = install.rows(report_id).sections
    run(app.text_area(f"outline-{report_id}-description-2").set_value("My words"))
    assert "My words" in html(app) and install.rows(report_id).sections == before


def test_a_refused_description_stays_and_is_named(install, visit):
    report_id = outlined_report(install)
    key = f"outline-{report_id}-description-2"
    run(visit(report=report_id).text_area(key).set_value("x" * 4001))
    app = click(visit(report=report_id), "confirm")
    assert "description of section 2 has 4,001" in html(app)
    assert len(app.text_area(key).value) == 4001 and install.rows(report_id).status == "draft"


def test_redo_sends_the_feedback_once(install, world, visit):
    planned = install.plan()
    app = visit(report=planned.report_id)
    assert planned.questions[0] in html(app)
    app.text_area(f"unsent-{planned.report_id}-feedback").set_value("Only Europe")
    run(click(app, "redo-send"))
    install.drain()
    assert ["Only Europe" in call.text for call in world.of("plan")] == [False, True]


def test_feedback_is_kept_until_it_has_been_used(install, world, visit):
    def feedback(app):
        return app.text_area(f"unsent-{app.query_params['report']}-feedback")

    report_id, other = install.plan().report_id, outlined_report(install)
    run(feedback(visit(report=report_id)).set_value("Only Europe"))
    assert feedback(visit(report=other)).value == ""
    click(click(visit(report=report_id), "redo-send"), "cancel")
    world.hook = lambda call: error(402, "Insufficient Balance")
    click(visit(report=report_id), "redo-send")
    install.drain()
    app = visit(report=report_id)
    assert feedback(app).value == "Only Europe"
    world.hook = lambda call: None
    click(app, "redo-send")
    install.drain()
    assert feedback(run(app)).value == ""
    install.service.delete_report(report_id)
    assert not list(install.settings.unsent_dir.iterdir())


@pytest.mark.parametrize("is_sent_first", [True, False])
def test_a_section_whose_title_was_cleared_can_be_removed(install, visit, is_sent_first):
    report_id = outlined_report(install)
    app = visit(report=report_id)
    app.text_input(f"outline-{report_id}-title-3").set_value("")
    if is_sent_first:
        run(app)
    assert "ui-notice" not in html(click(app, "icon-remove-3"))
    click(app, "add")  # The new section gets the same id.
    titles = [field.value for field in visit(report=report_id).text_input]
    assert titles[2:] == ["Summary", "Cost", "New section"]


@pytest.mark.parametrize("words", ["", "x" * 500])
def test_a_refused_title_is_not_typed_into_a_new_outline(install, visit, words):
    report_id = outlined_report(install)
    run(visit(report=report_id).text_input(f"outline-{report_id}-title-2").set_value(words))
    install.service.update_report_outline(report_id, ["Theirs", {"id": 2, "title": "Other"}])
    app = visit(report=report_id)
    assert app.text_input(f"outline-{report_id}-title-2").value == "Other"
    assert (f">{words}</code>" in html(app)) == bool(words)


def test_an_outline_without_research_starts_only_after_a_warning(install, visit):
    report_id = install.service.create_report_plan("Tides", sections=["Cost"]).report_id
    app = visit(report=report_id)
    assert "cites nothing" not in html(app)
    app.toggle(f"outline-{report_id}-research-1").set_value(False)
    assert "cites nothing" in html(click(app, "confirm"))
    assert install.rows(report_id).status == "draft"
    click(app, "confirm-unresearched")
    assert install.rows(report_id).status == "queued"
