"""A quick answer in a browser, in both languages: asked, followed up and grown."""

import pytest
from dashboards import button, serve
from harness import SCRIPTS

from deep_research.frontends.dashboard.translation import translate

pytestmark = pytest.mark.slow

QUESTIONS = {"en": "What limits grid storage?", "zh": "电网储能受什么限制？"}
NOTES = "Analysts say a cable limits grid storage to 42 MW. 电网储能受到海底电缆容量的限制。"


@pytest.mark.parametrize("language", QUESTIONS)
def test_an_answer_from_an_upload(install, open_page, expect, language):
    def t(key):
        return translate(language, key)

    install.worker()
    url = serve(install, SCRIPTS / "deep-research", "ui", "--no-browser", "--port")
    page = open_page(url, language)
    page.get_by_role("textbox", name=t("topic")).fill(QUESTIONS[language])
    notes = {"name": "notes.txt", "mimeType": "text/plain", "buffer": NOTES.encode()}
    page.locator("input[type=file]").set_input_files(notes)
    expect(page.locator(".ui").get_by_text("notes.txt")).to_be_visible()
    button(page, t("quick_answer")).dblclick()
    expect(page.locator(".st-key-article")).to_contain_text("notes")
    assert len(install.service.list_reports()) == 1

    page.get_by_role("tab", name=t("read.questions")).click()
    page.get_by_role("textbox", name=t("read.question")).fill("And the cable?")
    page.locator(".st-key-ask button").click()
    expect(button(page, t("read.keep_answer"))).to_be_visible()

    button(page, t("grow")).click()
    expect(page.get_by_role("textbox", name=t("topic"))).to_have_value(QUESTIONS[language])
    expect(page.locator(".ui").get_by_text("notes.txt")).to_be_visible()
    button(page, t("plan")).click()
    expect(page.locator(".st-key-confirm")).to_be_visible()
