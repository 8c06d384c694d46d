import re
import socket
import tomllib
from concurrent.futures import ThreadPoolExecutor
from html import escape

import pytest
from dashboards import MARKUP, address, click, html, run
from harness import CHECKOUT, MODEL_KEY, SECTIONS, TOPIC, run_until
from world import error

from deep_research import ReportService
from deep_research.errors import ConfigError, InputError, StorageError
from deep_research.frontends.dashboard import launch
from deep_research.service import new_report_id

NOTES = b"Tidal turbines cost 240 euros a megawatt hour in 2023. Their cost is falling each year."


def draft(install):
    return install.service.create_report_plan(TOPIC, sections=SECTIONS).report_id


def outline(install, report_id):
    return [(s.title, s.research) for s in install.service.get_report(report_id).sections]


def test_the_setting_gives_the_first_language(install, visit):
    install.env["DEEP_RESEARCH_UI_LANGUAGE"] = "zh"
    assert "想研究什么" in html(visit()) and "What would you like" in html(visit(lang="en"))


def test_traditional_chinese_is_shown_as_such(install, visit):
    install.env["DEEP_RESEARCH_UI_LANGUAGE"] = "zh-TW"
    assert "想研究什麼" in html(visit()) and "想研究什么" in html(visit(lang="zh"))


def test_a_choice_that_arrives_with_a_change_of_language_is_kept(visit):
    app = visit()
    app.selectbox("unsent-new-writer_provider-en").set_value("openai")
    app.segmented_control("unsent-new-time_range-en").set_value("year")
    run(app.segmented_control("lang").set_value("zh"))
    assert app.selectbox("unsent-new-writer_provider-zh").value == "openai"
    assert app.segmented_control("unsent-new-time_range-zh").value == "year"


def test_language_is_kept_in_the_address(visit):
    app = run(visit().segmented_control("lang").set_value("zh"))
    assert "想研究什么" in html(app)
    app = click(app, "to-history")
    assert address(app, "lang") == "zh" and "还没有报告" in html(app)
    assert "What would you like" in html(visit(lang="klingon"))


def test_form_starts_one_report_with_its_choices(install, visit):
    app = visit()
    assert "Type a topic first" in html(click(app, "plan"))
    app.text_area("unsent-new-topic").set_value(TOPIC)
    app.segmented_control("unsent-new-depth-en").set_value("deep")
    app.selectbox("unsent-new-language-en").set_value("zh")
    app.text_input("unsent-new-exclude_domains").set_value("a.example，b.example")
    app.text_input("unsent-new-token_budget").set_value("0")
    assert "“Token budget” must be a whole number" in html(click(app, "plan"))
    app = click(visit(view="history"), "to-new")
    app.text_input("unsent-new-token_budget").set_value("90,000")
    report = install.rows(address(click(app, "plan"), "report"))
    assert (report.depth, report.language, report.token_budget) == ("deep", "zh", 90_000)
    assert report.options == {"search_api_config": {"exclude_domains": ["a.example", "b.example"]}}
    assert "No worker is running" in html(app)
    visit(report=report.id)
    assert len(install.service.list_reports()) == 1

    click(app, "to-new").text_area("unsent-new-topic").set_value("Bread")
    assert address(click(app, "plan"), "report") != report.id


def test_without_a_key_it_says_where_to_put_one(install, visit):
    del install.env["DEEPSEEK_API_KEY"]
    app = visit()
    assert "DEEPSEEK_API_KEY=" in html(app) and str(install.settings.env_file) in html(app)
    assert "only the draft&#39;s figures" in html(visit(view="check"))
    assert "DASHSCOPE_API_KEY=" in html(
        run(app.selectbox("unsent-new-writer_provider-en").set_value("qwen"))
    )
    run(app.selectbox("unsent-new-writer_provider-en").set_value(""))
    install.settings.env_file.write_text(f"DEEPSEEK_API_KEY={MODEL_KEY}", "utf-8")
    assert "No API key" not in html(visit())


def test_an_empty_key_in_the_environment_is_named_as_hiding_the_file(install, visit):
    install.env["DEEPSEEK_API_KEY"] = ""
    page = html(visit())
    assert "Set it in the environment" in page and "Create or open this file" not in page


def test_a_malformed_env_file_leaves_the_form_filled_in(install, visit):
    app = run(visit().text_area("unsent-new-topic").set_value(TOPIC))
    install.settings.env_file.write_text("no assignment", "utf-8")
    assert ".env" in html(click(app, "plan")) and "report" not in app.query_params
    assert app.text_area("unsent-new-topic").value == TOPIC


def test_offline_brief_from_an_upload(install, world, visit):
    install.env["DEEPSEEK_API_KEY"] = ""
    app = visit()
    app.text_area("unsent-new-topic").set_value("What do tidal turbines cost?")
    app.toggle("unsent-new-offline").set_value(True)
    assert "Upload at least one" in html(click(app, "plan"))
    app.file_uploader("files-new-documents").set_value([("潮汐 notes.txt", NOTES, "text/plain")])
    report_id = address(click(app, "plan"), "report")
    install.drain()
    click(visit(report=report_id), "confirm")
    install.drain()
    assert "240 euros" in html(visit(report=report_id)) and not world.calls


def test_outline_edits_are_saved_as_they_are_made(install, visit):
    report_id = draft(install)
    app = visit(report=report_id)
    run(app.text_input(f"outline-{report_id}-title-2").set_value("Prices"))
    run(app.toggle(f"outline-{report_id}-research-1").set_value(True))
    for key in ("icon-down-1", "add", "icon-up-4", "icon-remove-3"):
        click(app, key)
    assert outline(install, report_id) == [
        ("Prices", True),
        ("Summary", True),
        ("New section", True),
    ]
    titles = [field.value for field in visit(report=report_id).text_input]
    assert titles[1:] == ["Prices", "Summary", "New section"]


def test_an_edit_keeps_what_another_client_changed(install, visit):
    report_id = draft(install)
    app = visit(report=report_id)
    sections = install.service.get_report(report_id).sections
    sections[0].title = "Theirs"
    install.service.update_report_outline(report_id, sections)
    run(app.text_input(f"outline-{report_id}-title-2").set_value("Mine"))
    assert [field.value for field in app.text_input][1:] == ["Theirs", "Mine", "Safety"]


@pytest.mark.parametrize(("title", "status"), [("Prices", "queued"), ("", "draft")])
def test_an_edit_that_arrives_with_the_confirmation(install, visit, title, status):
    report_id = draft(install)
    app = visit(report=report_id)
    app.text_input(f"outline-{report_id}-title-2").set_value(title)
    click(app, "confirm")
    report = install.service.get_report(report_id)
    assert (report.status, report.sections[1].title) == (status, title or "Cost")
    assert ("is empty" in html(app)) == (not title)


@pytest.mark.parametrize("sections", [["Theirs", {"id": 2, "title": "Other"}], ["Only"], None])
def test_a_late_edit_is_set_aside_with_its_words(install, visit, sections):
    report_id = draft(install)
    app = visit(report=report_id)
    install.service.update_report_outline(report_id, sections, confirm=not sections)
    if not sections:
        install.service.generate_report(report_id)
    before = install.rows(report_id).sections
    run(app.text_area(f"outline-{report_id}-description-2").set_value("My words"))
    assert "My words" in html(app) and install.rows(report_id).sections == before


def test_a_refused_description_stays_and_is_named(install, visit):
    report_id = draft(install)
    key = f"outline-{report_id}-description-2"
    run(visit(report=report_id).text_area(key).set_value("x" * 4001))
    app = click(visit(report=report_id), "confirm")
    assert "description of section 2 has 4,001" in html(app)
    assert len(app.text_area(key).value) == 4001 and install.rows(report_id).status == "draft"


def test_a_dead_end_can_be_edited_and_tried_again(install, world, visit):
    app = visit()
    app.text_area("unsent-new-topic").set_value("Sourdough")
    app.toggle("unsent-new-offline").set_value(True)
    app.file_uploader("files-new-documents").set_value([("notes.txt", NOTES, "text/plain")])
    first = address(click(app, "plan"), "report")
    install.drain()
    app = visit(report=first)
    assert "choose “Edit and try again”" in html(app) and "--docs" not in html(app)
    assert [app.button(key).proto.type for key in ("again", "retry")] == ["primary", "secondary"]
    click(app, "again").text_area(f"unsent-{first}-topic").set_value("Tidal turbines' cost")
    second = address(click(app, "plan"), "report")
    install.service.delete_report(first)
    assert install.finish(second).status == "draft" and not world.calls
    app = visit(report=second)
    assert "notes.txt" in html(app) and "redo-send" not in [button.key for button in app.button]


@pytest.mark.parametrize(("language", "words"), [(None, None), ("en", 900)])
def test_trying_again_shows_no_choice_that_was_not_made(install, visit, language, words):
    first = install.plan("潮汐发电的成本", language=language, words=words).report_id
    app = visit(again=first)
    assert app.selectbox(f"unsent-{first}-language-en").value == (language or "")
    assert app.expander[0].proto.expanded == bool(words)


def test_a_wrong_model_is_replaced_and_the_outline_kept(install, visit):
    first = install.start(options={"writer_model": "nope", "search_api": "tavily"})
    install.service.cancel_report(first)
    app = visit(again=first)
    app.text_input(f"unsent-{first}-writer_model").set_value("")
    second = address(click(app, "plan"), "report")
    assert outline(install, second) == outline(install, first) and "Tavily" in html(app)
    assert install.rows(second).options == {"search_api": "tavily"}


def test_a_draft_is_checked(install, visit):
    app = visit(view="check")
    assert "Paste the draft first" in html(click(app, "plan"))
    app.text_area("unsent-check-draft").set_value(NOTES.decode())
    app.file_uploader("files-check-documents").set_value([("notes.txt", NOTES, "text/plain")])
    report = install.finish(address(click(app, "plan"), "report"))
    assert (report.status, report.citations.supported) == ("completed", 2)
    assert '<span class="ui-line">Outline' not in html(visit(report=report.report_id))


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

    report_id, other = install.plan().report_id, draft(install)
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


def test_history_searches_and_deletes(install, visit):
    ids = [
        install.service.create_report_plan(t, sections=["A"]).report_id
        for t in ("潮汐能 Économie", "Bread")
    ]
    app = run(visit(view="history").text_input("query").set_value("潮汐 économie"))
    assert "潮汐能" in html(app) and "Bread" not in html(app)
    click(app, f"delete-yes-{ids[0]}")
    assert [report.report_id for report in install.service.list_reports()] == ids[1:]


@pytest.mark.parametrize("report_id", ["0123456789ab", "../x", MARKUP])
def test_unknown_ids_are_a_message(visit, report_id):
    assert "找不到这份报告" in html(visit(report=report_id, lang="zh"))


def test_faults_are_messages(install, visit, monkeypatch):
    install.env["DEEP_RESEARCH_LEASE_SECONDS"] = "soon"
    assert "DEEP_RESEARCH_LEASE_SECONDS" in html(visit())
    install.env["DEEP_RESEARCH_LEASE_SECONDS"] = ""

    def fail(*arguments):
        raise StorageError("The database is locked.")

    monkeypatch.setattr(ReportService, "activity", fail)
    assert "The database is locked." in html(visit(report=install.start()))


def test_text_never_reaches_anything_that_reads_markdown(install, world, visit):
    def check(app):
        assert escape(MARKUP) in html(app) or MARKUP in [field.value for field in app.text_input]
        for node in app._tree:
            shown = str(getattr(node, "proto", ""))
            assert "<img" not in shown or node.type in ("text_input", "text_area", "selectbox")
            assert ":fire:" not in str(getattr(node, "label", ""))
            assert ":fire:" not in shown or node.type in (
                "html",
                "text_input",
                "text_area",
                "selectbox",
            )

    sections = [{"title": MARKUP, "description": MARKUP}]
    report_id = install.service.create_report_plan(MARKUP, sections=sections).report_id
    check(app := visit(report=report_id))
    world.hook = lambda call: error(402, MARKUP) if call.kind == "prose" else None
    click(app, "confirm")
    install.drain()
    check(app := visit(report=report_id))
    world.hook = lambda call: None
    click(app, "retry")
    assert install.finish(report_id).status == "completed"
    check(visit(report=report_id))
    check(visit(view="history"))


def test_the_timeline_leaves_out_idle_time(install):
    report_id = install.research().report_id
    times = {"gather": (1000, 1010), "write": (5000, 5020), "assemble": (9000, 9001)}
    times["check"] = (5010, 5025)
    with install.queue.store.reports.editing(report_id) as edit:
        for step in edit.report.steps:
            edit.set_step(step.id, started_at=times[step.kind][0], finished_at=times[step.kind][1])
    spans = {(s.kind, s.start, s.end) for s in install.service.activity(report_id).spans}
    assert spans == {("gather", 0, 10), ("write", 10, 30), ("check", 20, 35), ("assemble", 35, 36)}


def test_a_resumed_step_counts_only_its_time_at_work(install):
    report_id = install.start(sections=["A"])
    with install.queue.store.reports.editing(report_id) as edit:
        edit.set_step(edit.report.steps[0].id, started_at=1000, finished_at=1010)
    install.step()
    assert 10 < install.service.activity(report_id).seconds < 1000


def test_clicks_that_race_make_one_report(install):
    service, report_id = install.service, new_report_id()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: service.create_once(report_id, TOPIC, {}), range(4)))
    assert [report.report_id for report in service.list_reports()] == [report_id]


def test_uploads_get_safe_names_and_go_with_their_report(install):
    names = ["../../a.txt", "C:\\x\\A.TXT", "CON.md", "~$draft.txt", ".hidden.txt", "报告?.txt"]
    service, report_id = install.service, new_report_id()
    service.create_once(report_id, TOPIC, {}, [(name, NOTES) for name in names])
    saved = {path.name for path in (install.settings.uploads_dir / report_id).iterdir()}
    assert saved == {"a.txt", "A (2).txt", "_CON.md", "draft.txt", "hidden.txt", "报告.txt"}
    assert len(install.rows(report_id).chosen.search_api_config.paths) == len(names)
    service.delete_report(report_id)
    assert not list(install.settings.uploads_dir.iterdir())


@pytest.mark.parametrize(("topic", "name"), [(TOPIC, "b.exe"), (" ", "b.txt")])
def test_a_refused_report_leaves_no_upload(install, topic, name):
    with pytest.raises(InputError):
        install.service.create_once(new_report_id(), topic, {}, [("a.txt", NOTES), (name, NOTES)])
    assert not list(install.settings.uploads_dir.iterdir())


def test_launch_explains_a_missing_streamlit_and_a_taken_port(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for found, fix in ((None, r"\[ui\]"), (True, "--port")):
            monkeypatch.setattr(launch, "find_spec", lambda name, found=found: found)
            with pytest.raises(ConfigError, match=fix):
                launch.launch(taken.getsockname()[1], open_browser=False)


def test_streamlit_is_set_to_stay_local():
    config = tomllib.loads((CHECKOUT / ".streamlit" / "config.toml").read_text("utf-8"))
    assert config["server"]["address"] == "127.0.0.1"
    assert config["browser"]["gatherUsageStats"] is False


def test_a_failure_is_shown_in_the_language_of_the_interface(install, world, visit):
    world.hook = lambda call: error(402, "Insufficient Balance")
    spent = install.plan().report_id
    chinese, english = (html(visit(report=spent, lang=language)) for language in ("zh", "en"))
    assert "账户余额不足 (HTTP 402: Insufficient Balance)。请充值后重试。" in chinese
    assert "Top it up" not in chinese
    assert "Top it up" in english


def test_a_missing_key_is_explained_in_chinese(install, visit):
    install.env["DEEPSEEK_API_KEY"] = ""
    page = html(visit(report=install.plan().report_id, lang="zh"))
    assert "尚未设置 DEEPSEEK_API_KEY" in page and "deep-research setup" in page
    assert escape(str(install.settings.env_file)) in page


def test_warnings_and_refusals_are_shown_in_chinese(install, visit):
    report = install.service.create_report_plan(TOPIC, sections=[{"title": "A", "research": False}])
    app = visit(report=report.report_id, lang="zh")
    assert "因此报告没有引用" in html(app)
    title = next(field for field in app.text_input if field.value == report.title)
    assert "标题有 301 个字符" in html(run(title.input("x" * 301)))


def test_finding_nothing_is_explained_in_chinese(install, visit):
    nowhere = {"search_api": "tavily", "search_api_config": {"include_domains": ["none.example"]}}
    report = install.research(options=nowhere)
    assert "found nothing" in report.error
    assert "没有搜到资料" in html(visit(report=report.report_id, lang="zh"))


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


@pytest.mark.parametrize(("lang", "word"), [("en", "Checking"), ("zh", "核查中")])
def test_a_section_shows_that_it_is_being_checked(install, visit, monkeypatch, lang, word):
    run_until(install, report_id := install.start(), "write")
    assert "ui-checking" not in html(visit(report=report_id, lang=lang))
    monkeypatch.setattr("deep_research.service.backend.Backend.workers", lambda self: ["one"])
    assert f'ui-checking">{word}<' in html(visit(report=report_id, lang=lang))
