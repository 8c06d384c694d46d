"""The dashboard's language, and errors and warnings worded in it."""

from html import escape

import pytest
from dashboards import address, click, html, run
from harness import TOPIC
from world import error


@pytest.mark.slow
def test_the_setting_gives_the_first_language(install, visit):
    install.env["DEEP_RESEARCH_UI_LANGUAGE"] = "zh"
    assert "想研究什么" in html(visit()) and "What would you like" in html(visit(lang="en"))


def test_traditional_chinese_is_shown_as_such(install, visit):
    install.env["DEEP_RESEARCH_UI_LANGUAGE"] = "zh-TW"
    assert "想研究什麼" in html(visit()) and "想研究什么" in html(visit(lang="zh"))


@pytest.mark.slow
def test_language_is_kept_in_the_address(visit):
    app = run(visit().segmented_control("lang").set_value("zh"))
    assert "想研究什么" in html(app)
    app = click(app, "to-history")
    assert address(app, "lang") == "zh" and "还没有报告" in html(app)
    assert "What would you like" in html(visit(lang="klingon"))


@pytest.mark.slow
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


@pytest.mark.slow
def test_finding_nothing_is_explained_in_chinese(install, visit):
    nowhere = {"search_api": "tavily", "search_api_config": {"include_domains": ["none.example"]}}
    report = install.research(options=nowhere)
    assert "found nothing" in report.error
    assert "没有搜到资料" in html(visit(report=report.report_id, lang="zh"))
