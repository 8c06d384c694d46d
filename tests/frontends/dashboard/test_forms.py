"""The forms that start a report or check a draft."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import wiki
from dashboards import NOTES, address, click, html, run, saved_outline
from harness import MODEL_KEY, TOPIC
from world import Reply

from deep_research.service import new_report_id


@pytest.mark.slow
def test_a_choice_that_arrives_with_a_change_of_language_is_kept(visit):
    app = visit()
    app.selectbox("unsent-new-writer_provider-en").set_value("openai")
    app.segmented_control("unsent-new-time_range-en").set_value("year")
    run(app.segmented_control("lang").set_value("zh"))
    assert app.selectbox("unsent-new-writer_provider-zh").value == "openai"
    assert app.segmented_control("unsent-new-time_range-zh").value == "year"


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(("language", "words"), [(None, None), ("en", 900)])
def test_trying_again_shows_no_choice_that_was_not_made(install, visit, language, words):
    first = install.plan("潮汐发电的成本", language=language, words=words).report_id
    app = visit(again=first)
    assert app.selectbox(f"unsent-{first}-language-en").value == (language or "")
    assert app.expander[0].proto.expanded == bool(words)


@pytest.mark.slow
def test_a_wrong_model_is_replaced_and_the_outline_kept(install, visit):
    first = install.start(options={"writer_model": "nope", "search_api": "tavily"})
    install.service.cancel_report(first)
    app = visit(again=first)
    app.text_input(f"unsent-{first}-writer_model").set_value("")
    second = address(click(app, "plan"), "report")
    assert saved_outline(install, second) == saved_outline(install, first) and "Tavily" in html(app)
    assert install.rows(second).options == {"search_api": "tavily"}


@pytest.mark.slow
@pytest.mark.parametrize("has_own_sections", [False, True])
def test_a_kept_outline_takes_no_private_word_to_the_web(install, world, visit, has_own_sections):
    (notes := install.folder / "notes.txt").write_bytes(NOTES)
    section = {"title": "Bluefin", "description": "What Bluefin costs", "research": True}
    private = Reply(json.dumps({"title": "Project Bluefin", "sections": [section]}))
    world.hook = lambda call: private if call.kind == "plan" and "notes.txt" in call.text else None
    options = {"search_api": "local,tavily", "search_api_config": {"paths": [str(notes)]}}
    first = install.plan(options=options, depth="quick").report_id
    if has_own_sections:
        install.service.update_report_outline(first, sections=["Cost"])

    app = visit(again=first)
    app.text_area(f"unsent-{first}-paths").set_value("")
    second = address(click(app, "plan"), "report")
    [old], [new] = install.rows(first).sections, install.rows(second).sections
    assert (new.title, new.public_brief) == (old.title, old.public_brief)
    assert bool(new.public_brief) != has_own_sections
    install.service.update_report_outline(second, confirm=True)
    install.service.generate_report(second)
    install.drain()
    research = [call.text for call in world.calls if "queries" in call.fields]
    assert research and not any("Bluefin" in text for text in research)


@pytest.mark.slow
def test_a_draft_is_checked(install, visit):
    app = visit(view="check")
    assert "Paste the draft first" in html(click(app, "plan"))
    app.text_area("unsent-check-draft").set_value(NOTES.decode())
    app.file_uploader("files-check-documents").set_value([("notes.txt", NOTES, "text/plain")])
    report = install.finish(address(click(app, "plan"), "report"))
    assert (report.status, report.citations.supported) == ("completed", 2)
    assert '<span class="ui-line">Outline' not in html(visit(report=report.report_id))


def test_clicks_that_race_make_one_report(install):
    service, report_id = install.service, new_report_id()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: service.create_once(report_id, TOPIC, {}), range(4)))
    assert [report.report_id for report in service.list_reports()] == [report_id]


@pytest.mark.slow
def test_a_form_starts_nothing_once_the_engines_that_it_named_have_changed(install, visit):
    del install.env["BOCHA_API_KEY"]
    app = visit()
    run(app.text_area("unsent-new-topic").set_value(TOPIC))
    assert "Bocha" not in html(app)
    install.settings.env_file.write_text("BOCHA_API_KEY=sk-0123456789", "utf-8")
    assert "The settings changed after this form was shown" in html(click(app, "plan"))
    assert "Bocha" in html(app) and not install.service.list_reports()
    assert install.rows(address(click(app, "plan"), "report")).topic == TOPIC


@pytest.mark.slow
def test_the_users_mcp_servers_are_offered_beside_the_engines(install, visit):
    wiki.listed(install, {})
    app = visit()
    app.text_area("unsent-new-topic").set_value(TOPIC)
    run(app.segmented_control("unsent-new-search_api-en").set_value(["tavily", "mcp:wiki"]))
    assert "Your MCP servers" in html(app)
    report = install.rows(address(click(app, "plan"), "report"))
    assert report.chosen.engines == ["tavily", "mcp:wiki"]


@pytest.mark.slow
@pytest.mark.parametrize("keeps_outline", [False, True])
def test_a_new_topic_gets_its_own_title_and_language(install, visit, keeps_outline):
    first = install.plan().report_id
    install.service.update_report_outline(first, reader="CTO")
    second = address(click(visit(again=first), "plan"), "report")
    old, same = install.rows(first), install.rows(second)
    assert (same.title, same.reader) == (old.title, "CTO")

    app = run(visit(again=second).text_area(f"unsent-{second}-topic").set_value("面包的历史"))
    if keeps_outline:
        app.toggle(f"unsent-{second}-keep-for-new-topic").set_value(True)
    new = install.rows(address(click(app, "plan"), "report"))
    assert (new.title, new.language, new.reader) == ("面包的历史", "zh", "")
    assert len(new.sections) == (len(old.sections) if keeps_outline else 0)


@pytest.mark.slow
def test_without_a_key_documents_lead_to_a_brief_that_keeps_its_outline(install, world, visit):
    del install.env["DEEPSEEK_API_KEY"]
    on_the_web = install.plan().report_id
    assert "offline" not in [button.key for button in visit(report=on_the_web).button]

    app = visit()
    app.text_area("unsent-new-topic").set_value("Tidal turbines' cost")
    app.file_uploader("files-new-documents").set_value([("notes.txt", NOTES, "text/plain")])
    failed = address(click(app, "plan"), "report")
    install.drain()
    brief = address(click(click(visit(report=failed), "offline"), "plan"), "report")
    assert install.finish(brief).status == "draft" and not world.calls

    install.service.update_report_outline(brief, ["Prices", "Trend"])
    again = address(click(visit(again=brief), "plan"), "report")
    assert saved_outline(install, again) == [("Prices", True), ("Trend", True)]
    assert install.rows(again).chosen.writer_provider == "extractive"
