"""What only a browser shows of the forms: restarts, uploads under way, and a phone."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from dashboards import button, serve
from harness import SCRIPTS, SECTIONS, TOPIC, until

pytestmark = pytest.mark.slow

UI = (SCRIPTS / "deep-research", "ui", "--no-browser", "--port")
NOTES = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"Tidal power costs 240 euros."}


def test_a_restart_loses_no_file_and_no_edit(install, open_page, expect):
    report_id = install.service.create_report_plan(TOPIC, sections=SECTIONS).report_id
    url = serve(install, *UI)
    form, outline = open_page(url, "en"), open_page(f"{url}?report={report_id}", "en")
    topic = form.get_by_role("textbox", name="Topic")
    topic.fill("Tidal power")
    until(lambda: list(install.settings.unsent_dir.glob("new/topic.json")), "the topic", 30)
    form.reload()
    expect(topic).to_have_value("Tidal power")

    held = []
    form.route("**/upload_file/**", lambda route: held.append(route))
    form.locator("input[type=file]").set_input_files(NOTES)
    button(form, "Plan the report").click()
    until(lambda: form.title() and held, "the upload", 30)
    held[0].continue_()
    expect(form.locator(".ui").get_by_text("notes.txt")).to_be_visible()
    assert len(install.service.list_reports()) == 1

    title = outline.get_by_role("textbox", name="Report title")
    expect(button(outline, "Confirm and start")).to_be_visible()
    install._processes[-1].kill()
    expect(title).to_be_disabled()
    expect(topic).to_be_disabled()
    sections = install.service.get_report(report_id).sections
    sections[0].title = "Theirs"
    install.service.update_report_outline(report_id, sections)
    install.spawn(*UI, str(urlsplit(url).port), cwd=install.folder)

    button(form, "Plan the report").click()
    expect(form.get_by_text("Waiting for a worker")).to_be_visible()
    started = install.rows(parse_qs(urlsplit(form.url).query)["report"][0])
    assert (started.topic, started.chosen.engines) == ("Tidal power", ["local"])

    title.fill("Mine")
    title.press("Enter")
    expect(outline.get_by_role("textbox", name="Title of section 1")).to_have_value("Theirs")
    button(outline, "Confirm and start").click()
    expect(outline.get_by_text("Waiting for a worker")).to_be_visible()
    report = install.rows(report_id)
    assert (report.title, report.sections[0].title) == ("Mine", "Theirs")


@pytest.mark.parametrize("restarts", [True, False])
def test_a_form_that_another_tab_emptied_starts_nothing(install, open_page, expect, restarts):
    url = serve(install, *UI)
    first = open_page(url, "en")
    topic = first.get_by_role("textbox", name="Topic")
    topic.fill("Our merger")
    until(lambda: list(install.settings.unsent_dir.glob("new/topic.json")), "the topic", 30)
    first.locator("input[type=file]").set_input_files(NOTES)
    expect(first.get_by_text("Search the web as well")).to_be_visible()
    if restarts:
        install._processes[-1].kill()
        expect(topic).to_be_disabled()
        install.spawn(*UI, str(urlsplit(url).port), cwd=install.folder)
        expect(topic).to_be_enabled()

    second = open_page(url, "en")
    button(second, "Plan the report").click()
    expect(second.get_by_text("Waiting for a worker")).to_be_visible()
    button(first, "Plan the report").click()
    expect(first.get_by_text("The files were changed in another tab")).to_be_visible()
    expect(first.get_by_text("Search the web as well")).to_have_count(0)
    assert len(install.service.list_reports()) == 1

    expect(topic).to_have_value("Our merger")
    button(first, "Plan the report").click()
    expect(first.get_by_text("Waiting for a worker")).to_be_visible()
    assert len(install.service.list_reports()) == 2


def test_after_a_restart_a_form_sends_its_own_choices(install, open_page, expect):
    url = serve(install, *UI)
    first = open_page(url, "en")
    topic = first.get_by_role("textbox", name="Topic")
    topic.fill("Our merger")
    first.locator("input[type=file]").set_input_files(NOTES)
    expect(first.get_by_text("Search the web as well")).to_be_visible()
    second = open_page(url, "en")
    second.get_by_text("Search the web as well").click()
    until(lambda: list(install.settings.unsent_dir.glob("new/web_too.json")), "the switch", 30)
    install._processes[-1].kill()
    expect(topic).to_be_disabled()
    install.spawn(*UI, str(urlsplit(url).port), cwd=install.folder)

    button(first, "Plan the report").click()
    expect(first.get_by_text("Waiting for a worker")).to_be_visible()
    [report] = install.service.list_reports()
    assert install.rows(report.report_id).chosen.engines == ["local"]


def test_on_a_phone_in_chinese(install, open_page, expect):
    report_id = install.service.create_report_plan("潮汐能", sections=SECTIONS).report_id
    page = open_page(f"{serve(install, *UI)}?view=history", "zh-CN")
    for name in ("打开: 潮汐能", "打开: 潮汐能 – 最近的报告"):
        expect(page.get_by_role("button", name=name, exact=True)).to_have_count(1)
    page.get_by_role("searchbox").fill("没有这个")
    expect(page.get_by_text("没有匹配的报告")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_test_id("stExpandSidebarButton").click()
    button(page, "打开: 潮汐能").click()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    title = page.get_by_role("textbox", name="第 1 节的标题")
    assert title.bounding_box()["width"] > 250
    expect(page.get_by_role("switch", name="搜索资料: 2")).to_be_checked()
    expect(button(page, "移除: 2")).to_be_visible()

    # A field is saved without being left, and a pause doesn't cost the space before it.
    def saved(words):
        until(lambda: page.title() and install.rows(report_id).sections[0].title == words, words)

    title.fill("Tidal ")
    saved("Tidal")
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    title.press_sequentially("power")
    saved("Tidal power")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("没有这个")


def test_controls_have_chinese_names_of_their_own_and_refusals_are_in_sight(
    install, open_page, expect
):
    for _ in range(2):
        install.service.create_report_plan("潮汐能", sections=SECTIONS)
    phone = {"width": 390, "height": 700}
    page = open_page(f"{serve(install, *UI)}?view=check", "zh-CN", viewport=phone)
    page.get_by_text("更多选项").click()
    expect(button(page, "展开: 写作模型服务商")).to_be_visible()
    names = re.findall(r'(?:button|link|region) "(.*)"', page.locator("body").aria_snapshot())
    assert len(names) == len(set(names)) and "打开: 潮汐能 (2) – 最近的报告" in names
    assert [name for name in names if not re.match("[\u4e00-\u9fff]", name)] == []
    expect(page.locator("html")).to_have_attribute("lang", "zh")

    button(page, "开始核查").click()
    problem, sidebar = page.get_by_role("alert"), button(page, "展开侧边栏").bounding_box()
    assert problem.bounding_box()["y"] >= sidebar["y"] + sidebar["height"]

    uploader = page.get_by_test_id("stFileUploader").first
    uploader.locator("input").set_input_files(NOTES | {"name": "a.pdf", "mimeType": "audio/mpeg"})
    expect(button(page, "移除 a.pdf")).to_be_visible()
    assert "未能上传" in uploader.evaluate("e => getComputedStyle(e, '::after').content")

    button(page, "展开侧边栏").click()
    page.get_by_text("English", exact=True).click()
    expect(page.get_by_role("region", name="Sidebar")).to_be_visible()
