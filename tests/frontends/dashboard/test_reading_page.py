"""The reading page: editing, asking, refreshing and downloading a completed report."""

import json
from html import escape
from pathlib import Path

import pytest
from dashboards import MARKUP, address, click, html, run
from docx import Document
from world import PASSAGE, Reply, error

from deep_research import ReportService
from deep_research.errors import ConfigError, InputError
from deep_research.messages import verbatim

pytestmark = pytest.mark.slow

NOTES = "Tidal turbines cost 240 euros a megawatt hour in 2023. Their cost is falling each year."


@pytest.fixture
def report_id(install):
    return install.research().report_id


def choose(app, section_id, tool):
    return run(app.menu_button(f"icon-menu-{section_id}").click(tool))


def field(app, label):
    [found] = (f for f in (*app.text_area, *app.text_input, *app.checkbox) if f.label == label)
    return found


def press(app, label):
    return run(next(button for button in app.main.button if button.label == label).click())


def edit(app, section_id, text):
    return run(field(choose(app, section_id, "edit"), "Text").set_value(text))


def reload(visit, app):
    return visit(**{name: address(app, name) for name in app.query_params})


def titles(install, report_id):
    return [section.title for section in install.finish(report_id).sections]


def failing(call):
    return error(402, MARKUP) if call.kind == "prose" else None


def test_an_edit_is_saved_shown_as_a_change_and_undone(install, visit, report_id):
    before = install.service.section_text(report_id, 2)
    app = choose(visit(report=report_id), 2, "edit")
    assert field(app, "Text").value == before
    field(app, "Title").set_value("Prices")
    field(app, "Text").set_value(f"{before}\n\nBuyers should wait.")
    page = html(press(app, "Save"))
    assert "Saving your edit" in page and page.count("<h2 id=") == 3
    assert titles(install, report_id) == ["Summary", "Prices", "Safety"]
    page = html(run(app))
    assert "Saved as version 2" in page and "Buyers should wait.</ins>" in page
    assert not list((install.settings.unsent_dir / report_id).iterdir())
    press(app, "Undo")
    assert titles(install, report_id) == ["Summary", "Cost", "Safety"]
    assert install.service.section_text(report_id, 2) == before

    run(run(app).selectbox(f"since-{report_id}-3").set_value(1))
    assert "read the same" in html(app)


def test_a_reference_is_corrected_in_the_sources_tab(install, visit, report_id):
    app = visit(report=report_id)
    run(app.selectbox(f"reference-{report_id}").select_index(1))
    before = install.service.get_reference(report_id, 2)
    assert field(app, "Title (a standard's begins with its number)").value == before["title"]
    field(app, "Publisher or journal").set_value(MARKUP)
    press(app, "Save the reference")
    install.finish(report_id)
    assert install.service.get_reference(report_id, 2) == before | {"publisher": MARKUP}
    page = html(run(app))
    assert "Saved as version 2" in page and "Reference 2" in page and MARKUP not in page


def test_an_edit_outlasts_closing_and_a_reload_until_it_is_discarded(install, visit, report_id):
    app = edit(visit(report=report_id), 2, "Mine.")
    assert field(reload(visit, app), "Text").value == "Mine."
    press(app, "Close")
    app = choose(visit(report=report_id), 2, "edit")
    assert field(app, "Text").value == "Mine."
    choose(press(app, "Discard my changes"), 2, "edit")
    assert field(app, "Text").value == install.service.section_text(report_id, 2)


def test_a_stale_tab_neither_overwrites_nor_loses_text(install, visit, report_id):
    ours, theirs = (choose(visit(report=report_id), 2, "edit") for _ in range(2))
    run(field(ours, "Text").set_value("Ours."))
    field(theirs, "Text").set_value("Theirs.")
    field(theirs, "Title").set_value("Prices")
    press(theirs, "Save")
    install.drain()
    run(theirs)
    assert field(reload(visit, ours), "Text").value == "Ours."

    press(ours, "Save")
    assert install.finish(report_id).version == 2
    assert field(ours, "Text").value == "Ours." and "has changed since you began" in html(ours)
    press(ours, "Save over version 2")
    assert titles(install, report_id)[1] == "Prices"
    assert install.service.section_text(report_id, 2).startswith("Ours.")


def test_an_unsaved_edit_keeps_its_sources_when_they_are_renumbered(install, visit, report_id):
    service = install.service
    before = service.section_text(report_id, 3)
    app = edit(visit(report=report_id), 3, f"{before}\n\nMine.")
    for section_id in (1, 2):
        service.edit_section(report_id, section_id, remove=True)
        install.drain()
    renumbered = service.section_text(report_id, 3)
    assert renumbered != before and "numbers of version 1" in html(run(app))
    press(app, "Save over version 3")
    install.drain()
    assert service.section_text(report_id, 3).startswith(f"{renumbered}\n\nMine.")


@pytest.mark.parametrize("finished", [True, False])
def test_a_click_in_a_stale_tab_is_refused_aloud(install, visit, report_id, finished):
    app = choose(visit(report=report_id), 3, "remove")
    install.drain()
    run(app)
    install.service.edit_section(report_id, 2, title="Theirs")
    if finished:
        install.drain()
    assert "this page began none" in html(press(app, "Undo"))
    assert titles(install, report_id) == ["Summary", "Theirs"]


def test_the_text_for_a_section_that_was_removed_stays_in_sight(install, visit, report_id):
    ours, stale = edit(visit(report=report_id), 2, "Ours."), visit(report=report_id)
    choose(visit(report=report_id), 2, "remove")
    install.drain()
    assert "has been removed" in html(run(ours)) and field(ours, "Text").value == "Ours."
    assert "That didn" in html(choose(stale, 3, "remove"))
    assert titles(install, report_id) == ["Summary", "Safety"]


@pytest.mark.parametrize("place", [{"section": "9", "version": "1"}, {"section": "²"}, {}])
def test_an_address_that_names_no_edit_shows_the_report(visit, report_id, place):
    assert html(visit(report=report_id, tool="edit", **place)).count("<h2 id=") == 3


@pytest.mark.parametrize("stop", ["fail", "cancel"])
def test_a_change_that_stopped_keeps_its_words(install, world, visit, report_id, stop):
    app = choose(visit(report=report_id), 2, "rewrite")
    assert "Say what should change" in html(press(app, "Rewrite it"))
    field(app, "What should change?").set_value("Shorter")
    press(app, "Rewrite it")
    if stop == "cancel":
        click(app, "cancel")
    world.hook = failing
    install.drain()
    click(visit(report=report_id), "icon-hide")
    app = press(visit(report=report_id), "Return to the change that stopped")
    assert (escape(MARKUP) if stop == "fail" else "was cancelled") in html(app)
    assert field(press(app, "Edit and try again"), "What should change?").value == "Shorter"

    world.hook = lambda call: None
    press(press(app, "Close"), "Try again")
    assert install.finish(report_id).version == 2 and "Shorter" in world.of("prose")[-1].text
    assert field(choose(run(app), 2, "rewrite"), "What should change?").value == ""


def test_changes_made_to_the_file_are_taken_in(install, visit, report_id):
    file = Path(install.finish(report_id).output_path)
    file.write_text(file.read_text("utf-8").replace("## Cost", "## Prices"), "utf-8")
    app = visit(report=report_id)
    assert "changed by hand" in html(app) and "deep-research import" not in html(app)
    click(app, "import-v1")
    assert titles(install, report_id) == ["Summary", "Prices", "Safety"]


def test_a_section_is_added_where_it_was_asked_for(install, visit, report_id):
    app = choose(visit(report=report_id), 1, "add")
    assert "Give the section a title" in html(press(app, "Write it"))
    field(app, "Title of the new section").set_value(MARKUP)
    press(app, "Write it")
    assert titles(install, report_id) == ["Summary", MARKUP, "Cost", "Safety"]
    assert escape(MARKUP) in html(run(app)) and "<img src=x>" not in html(app)


def test_a_question_is_tried_again_answered_and_made_a_section(install, world, visit, report_id):
    install.queue.store.workers.remove(install.queue.worker.id)
    app = visit(report=report_id)
    field(app, "Your question").set_value(question := f"What does storage cost? {MARKUP}")
    assert field(press(app, "Send"), "Your question").value == ""
    assert "Waiting for a worker" in html(app) and "Researching" not in html(app)
    press(press(app, "Cancel"), "Try again")
    install.drain()
    page = html(app := visit(report=report_id))
    assert escape(question) in page and "<img src=x>" not in page
    assert 'popovertarget="cite--1-' in page and 'id="cite--1-' in page
    press(app, "Make it a section")
    assert titles(install, report_id)[-1] == question
    assert "This is now the section" in html(run(app))
    assert "Make it a section" not in [button.label for button in app.button]
    with pytest.raises(InputError, match="already a section"):
        install.service.add_answer(report_id, 1)
    press(app, "Undo")
    install.drain()
    press(run(app), "Make it a section")
    assert titles(install, report_id)[3:] == [question]


def test_cancelling_a_change_lets_a_question_go_on(install, visit, report_id):
    install.service.ask_report(report_id, "What does storage cost?", wait_seconds=0)
    install.service.revise_section(report_id, 2, "Shorter")
    click(visit(report=report_id), "cancel")
    assert install.finish(report_id).unfinished_change
    assert install.service.get_answer(report_id, 1).status == "completed"


def test_a_failure_names_its_section_and_offers_only_what_can_be_done(
    install, world, visit, report_id
):
    install.service.revise_section(report_id, 3, "Shorter")
    world.hook = lambda call: Reply("") if call.kind == "prose" else None
    assert "choose another model" in install.finish(report_id).error
    page = html(visit(report=report_id))
    assert "stopped in the section “Safety”" in page and "another model" not in page


def test_a_report_is_laid_out_again_only_when_it_changes(install, visit, report_id, monkeypatch):
    layouts, page = [], ReportService.page
    monkeypatch.setattr(ReportService, "page", lambda *given: layouts.append(1) or page(*given))
    app = choose(visit(report=report_id), 2, "edit")
    assert len(layouts) == 1
    install.service.edit_section(report_id, 3, "Buyers should wait.")
    install.drain()
    assert "Buyers should wait" in html(run(app))


def test_an_answers_error_is_in_the_dashboards_terms(install, world, visit, report_id):
    install.service.ask_report(report_id, "What does storage cost?", wait_seconds=0)
    world.hook = failing
    install.drain()
    assert "resume" in install.service.get_answer(report_id, 1).error
    page = html(visit(report=report_id))
    assert escape(MARKUP) in page and "resume" not in page


def test_gaps_and_suggestions_are_researched(install, world, visit):
    def gathering(call):
        if call.kind == "json" and '"queries"' in call.text:
            found = {"open": ["Who pays?"], "suggest": "Fires"}
            return Reply(json.dumps(found if PASSAGE.search(call.text) else {"queries": ["cost"]}))
        return None

    world.hook = gathering
    report_id = install.research(sections=[{"title": "Cost"}]).report_id
    app = click(visit(report=report_id), "gap-0-v1")
    request = install.rows(report_id).runs[-1].request
    assert request.search_again and request.instructions.endswith("Who pays?")
    install.drain()
    click(run(app), "suggested-0-v2")
    assert titles(install, report_id) == ["Cost", "Fires"]


def test_a_refresh_that_finds_nothing_says_so(install, visit, brief):
    app = press(visit(report=brief), "Refresh the report")
    install.drain()
    assert "nothing to change" in html(run(app)) and "The last was at" in html(app)


@pytest.fixture
def brief(install):
    (folder := install.folder / "papers").mkdir()
    (folder / "tides.txt").write_text(NOTES, "utf-8")
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")
    options = dict.fromkeys(("planner_provider", "writer_provider"), "extractive")
    options |= {"search_api": "local", "search_api_config": {"paths": [str(folder)]}}
    return install.research("What do tidal turbines cost?", [{"title": "Cost"}], options).report_id


def test_a_brief_offers_only_what_it_can_do_and_names_what_was_skipped(world, visit, brief):
    app = visit(report=brief)
    assert app.menu_button("icon-menu-1").options == ["Edit the text", "Add a section after it"]
    assert not app.checkbox and not world.calls
    listed = html(app).partition("ui-shelf")[2]
    assert listed.index("broken.pdf") < listed.index("Cited (1)") < listed.index("tides.txt")


def test_a_briefs_gap_becomes_a_section(install, brief):
    install.service.research_gap(brief, 1, "Is it falling?")
    assert install.rows(brief).runs[-1].request.title == "Is it falling?"


def test_download_takes_its_choices_and_says_why_it_failed(install, visit, report_id, monkeypatch):
    app = visit(report=report_id)
    assert not list(install.data.rglob("*.docx"))
    template = Document()
    template.sections[0].header.paragraphs[0].text = "Our letterhead"
    template.save(file := install.folder / "t.docx")
    run(app.pills(f"format-{report_id}").set_value("docx"))
    app.checkbox("clean").check()
    app.selectbox("reference-style").set_value("gb-t-7714")
    run(app.file_uploader[0].set_value([("t.docx", file.read_bytes(), "text/plain")]))
    [made] = map(Document, install.data.rglob("clean-gb-t-7714-template/*.docx"))
    assert made.sections[0].header.paragraphs[0].text == "Our letterhead"
    app.radio("layout").set_value("memo")
    run(app.text_input("export-author").set_value("Finance"))
    [memo] = map(Document, install.data.rglob("*-memo-named/*.docx"))
    assert any("Finance" in paragraph.text for paragraph in memo.paragraphs)
    for kind in ("json", "bib"):
        assert run(app.pills(f"format-{report_id}").set_value(kind)).get("download_button")

    def refuse(*arguments):
        raise ConfigError(verbatim("Install a Chinese font."))

    monkeypatch.setattr(ReportService, "export_report", refuse)
    run(app.pills(f"format-{report_id}").set_value("pdf"))
    assert "Install a Chinese font." in html(app) and not app.get("download_button")


@pytest.mark.parametrize(
    ("lang", "words"),
    [
        ("en", ["1 of them calculated", "1 of analysis", "Unverified (2)", "cites no passage"]),
        ("zh", ["其中 1 处为计算所得", "1 处分析", "未核实（2）", "没有引用来源"]),
    ],
)
def test_checks_are_shown_with_reasons_working_and_conflicts(visit, judged, lang, words):
    page = html(visit(report=judged.report_id, lang=lang))
    assert [word for word in words if word not in page] == []
    listed = page[page.index("ui-claims") :]
    assert escape("says <b>no</b> such") in listed and "<b>no</b>" not in page
    assert "gives 410" in listed and "320" in listed and "Buyers should wait" in listed


def test_there_is_no_download_while_changes_to_the_file_wait(install, visit, report_id):
    app = run(visit(report=report_id).pills(f"format-{report_id}").set_value("html"))
    assert app.get("download_button")
    file = Path(install.finish(report_id).output_path)
    file.write_bytes(file.read_bytes().replace(b"## Cost", b"## My prices"))
    assert not run(app).get("download_button") and "would leave out" in html(app)
    install.service.import_edits(report_id)
    install.drain()
    assert run(app).get("download_button")
