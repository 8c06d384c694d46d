"""What only a browser shows of the reading page."""

import re
from urllib.parse import urlsplit

import pytest
from dashboards import button, serve
from harness import SCRIPTS

pytestmark = pytest.mark.slow

UI = (SCRIPTS / "deep-research", "ui", "--no-browser", "--port")


@pytest.fixture
def dashboard(install):
    return serve(install, *UI)


def edit(page, number, text):
    button(page, f"Change section {number}").click()
    page.get_by_text("Edit the text").click()
    page.get_by_role("textbox", name="Text", exact=True).fill(text)


def test_a_second_tab_loses_no_text_and_downloads_none_that_is_old(
    install, dashboard, open_page, expect
):
    report_id = install.research().report_id
    ours, theirs = (open_page(f"{dashboard}?report={report_id}", "en-GB") for _ in range(2))
    edit(ours, 2, "Ours.")
    button(ours, "Download").click()
    ours.get_by_text("Markdown", exact=True).click()
    expect(button(ours, "Save the Markdown")).to_be_visible()

    edit(theirs, 2, "Theirs.")
    button(theirs, "Save").click()
    expect(button(theirs, "Cancel")).to_be_visible()
    install.drain()
    expect(theirs.get_by_text("Saved as version 2")).to_be_visible()

    with ours.expect_download() as started:
        button(ours, "Save the Markdown").click()
    assert b"Theirs." in started.value.path().read_bytes()
    ours.keyboard.press("Escape")
    ours.get_by_role("button", name="Save", exact=True).click()
    expect(ours.get_by_text("has changed since you began")).to_be_visible()
    ours.reload()
    expect(ours.get_by_role("textbox", name="Text", exact=True)).to_have_value("Ours.")
    assert install.finish(report_id).version == 2

    install._processes[-1].kill()
    expect(button(theirs, "Undo")).to_be_disabled()
    install.service.edit_section(report_id, 3, title="Later")
    install.drain()
    install.spawn(*UI, str(urlsplit(dashboard).port), cwd=install.folder)
    button(theirs, "Undo").click()
    expect(theirs.get_by_text("this page began none")).to_be_visible()
    assert install.finish(report_id).version == 3


def test_a_double_click_makes_one_rewrite_and_opens_it(install, dashboard, open_page, expect):
    report_id = install.research(sections=["Cost"]).report_id
    page = open_page(f"{dashboard}?report={report_id}", "en-GB")
    button(page, "Rewrite").click()
    page.get_by_text("Own instructions").click()
    page.get_by_role("textbox", name="How should it be rewritten?").fill("For the board.")
    button(page, "Write the new report").dblclick()
    expect(button(page, "Cancel")).to_be_visible()
    new, _ = install.service.list_reports()
    assert (
        new.report_id in page.url and install.rows(new.report_id).instructions == "For the board."
    )


def test_the_keyboard_reaches_the_tools_on_a_phone(judged, dashboard, open_page, expect):
    phone = {"width": 375, "height": 700}
    page = open_page(f"{dashboard}?report={judged.report_id}", "zh-CN", viewport=phone)
    expect(button(page, "修改第 1 节")).to_be_visible()
    page.keyboard.press("Tab")
    expect(button(page, "逐条复核")).to_be_focused()
    page.keyboard.press("Enter")
    stepper = page.get_by_role("dialog", name="逐条复核")
    for words in ("1 / 4 .*gives 410", "2 / 4 .*says <b>no</b> such"):
        expect(stepper).to_contain_text(re.compile(words))
        expect(page.locator(".ui-here")).to_be_in_viewport()
        page.keyboard.press("Enter")
    page.keyboard.press("Escape")

    for key in ("Tab", "Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    expect(page.locator("button:focus")).to_have_text("HTML")
    page.keyboard.press("Escape")
    expect(button(page, "下载")).to_be_focused()
    for key in ("Shift+Tab", "Shift+Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("menuitem", name="手动编辑").press("Enter")
    expect(page.get_by_role("textbox", name="正文")).to_be_focused()
    assert page.get_by_test_id("stMain").evaluate("e => e.scrollWidth <= e.clientWidth")
