"""What only a browser shows of the frame around the text: focus, dialogs and a phone's screen."""

import pytest
from dashboards import button, serve
from harness import SCRIPTS, run_until

pytestmark = pytest.mark.slow

PHONE = {"width": 375, "height": 700}
IS_ON_TOP = """e => {
    const box = e.getBoundingClientRect();
    return e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""


@pytest.fixture
def dashboard(install):
    return serve(install, SCRIPTS / "deep-research", "ui", "--no-browser", "--port")


def top(element):
    return element.bounding_box()["y"]


def bottom(element):
    box = element.bounding_box()
    return box["y"] + box["height"]


def test_save_just_after_a_choice_saves_a_file_with_that_choice(judged, dashboard, open_page):
    page = open_page(f"{dashboard}?report={judged.report_id}", "en")
    button(page, "Download").click()
    page.get_by_text("Markdown", exact=True).click()
    save = button(page, "Save the Markdown")

    def saved():
        with page.expect_download() as started:
            save.dispatch_event("click")
        return started.value.path().read_text("utf-8")

    full = saved()
    page.locator(".st-key-clean label").click()
    assert len(saved()) < len(full)
    page.locator(".st-key-clean label").click()
    assert saved() == full


def test_review_marks_keeps_the_focus(judged, dashboard, open_page, expect):
    page = open_page(f"{dashboard}?report={judged.report_id}", "en")
    review = button(page, "Review marks")
    for tab in ("Report", "Sources"):
        page.get_by_role("tab", name=tab).click()
        review.press("Enter")
        expect(page.locator(".ui-here")).to_be_in_viewport()
        expect(button(page, "Next")).to_be_focused()
        button(page, "Close").press("Enter")
        expect(review).to_be_focused()


def test_the_progress_page_follows_the_report_and_explains_a_stopped_server(
    install, dashboard, open_page, expect
):
    report_id = install.start()
    page = open_page(f"{dashboard}?report={report_id}", "zh-CN")
    expect(page.get_by_text("0 / 3")).to_be_visible()
    run_until(install, report_id, "write")
    expect(page.get_by_text("1 / 3")).to_be_visible()
    install._processes[-1].kill()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_be_visible()
    expect(dialog).to_contain_text("网页界面已停止运行")
    expect(dialog).not_to_contain_text("Streamlit")


def test_nothing_covers_the_text_on_a_phone(judged, install, dashboard, open_page, expect):
    report_id = judged.report_id
    install.service.revise_section(report_id, 1, "Shorter")
    page = open_page(f"{dashboard}?report={report_id}", "en", viewport=PHONE)
    text, dock = page.get_by_test_id("stMain"), page.locator(".st-key-dock")
    expect(button(page, "Cancel")).to_be_visible()
    citation = page.locator(".st-key-article .dr-cite button").last
    citation.evaluate("e => e.scrollIntoView({block: 'end'})")
    assert top(text) >= bottom(page.get_by_test_id("stExpandSidebarButton"))
    assert bottom(text) <= top(dock) + 1

    citation.click()
    expect(page.locator(".dr-card:popover-open")).to_be_visible()
    page.wait_for_function(IS_ON_TOP, arg=citation.element_handle())


def test_an_error_stays_in_sight_above_the_text_on_a_phone(dashboard, open_page, expect):
    page = open_page(f"{dashboard}?view=check", "en", viewport=PHONE)
    text, error = page.get_by_test_id("stMain"), page.get_by_role("alert")
    page.get_by_text("More options").click()
    usual_top = top(text)
    page.locator(".st-key-plan button").click()
    expect(error).to_be_in_viewport()
    text.evaluate("e => e.scrollTo(0, e.scrollHeight)")
    expect(error).to_be_in_viewport()
    assert bottom(error) <= top(text) and bottom(text) <= PHONE["height"]

    page.get_by_test_id("stExpandSidebarButton").click()
    button(page, "History").click()
    expect(error).to_have_count(0)
    page.wait_for_function(
        "([e, top]) => e.getBoundingClientRect().y === top", arg=[text.element_handle(), usual_top]
    )
