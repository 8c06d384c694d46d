"""What callers may send, and how the rest is refused."""

from pathlib import Path

import pytest
from harness import SECTIONS, TOPIC

from deep_research import ReportService
from deep_research.errors import (
    InputError,
    UnknownReportError,
)

SECRET = "sk-pasted-by-mistake"


def titles(report):
    return [section.title for section in report.sections]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"topic": " \u200b\u3000\n"}, "topic is empty"),
        ({"topic": "字" * 20_001}, "Shorten it to 20,000"),
        ({"sections": ["a"] * 51}, "Keep to 50"),
        ({"sections": "Cost"}, "must be a list"),
        ({"sections": ["a", " "]}, "title of section 2 is empty"),
        ({"sections": [{"description": "a"}]}, r"sections\.0\.title"),
        ({"language": "Klingon"}, "en, zh"),
        ({"depth": "endless"}, "quick, standard, deep"),
        ({"token_budget": 0}, "token_budget"),
        ({"token_budget": 10**30}, "token_budget"),
        ({"options": SECRET}, "must be an object"),
        ({"options": {"api_key": SECRET}}, r"options\.api_key is not allowed"),
        ({"options": {"search_api_config": {"base_url": SECRET}}}, "base_url is not allowed"),
        ({"options": {"max_tokens": SECRET}}, r"options\.max_tokens"),
        ({"options": {"writer_provider": SECRET}}, "writer_provider.*deepseek, openai"),
        ({"options": {"writer_provider": "ollama"}}, "writer_model"),
        ({"options": {"writer_model": "a\x00\x1b[2J"}}, "writer_model.*control characters"),
        ({"options": {"search_api": SECRET}}, "search_api.*tavily"),
        ({"options": {"search_api": "local"}}, "--docs"),
        ({"options": {"search_api_config": {"paths": ["no such folder"]}}}, "no such folder"),
    ],
)
def test_bad_request_names_the_fault_and_saves_nothing(service, arguments, message):
    with pytest.raises(InputError, match=message) as refusal:
        service.create_report_plan(**{"topic": TOPIC} | arguments, wait_seconds=0)
    assert SECRET not in str(refusal.value)
    assert service.list_reports() == []


def test_request_at_the_limits_is_accepted(service):
    report = service.create_report_plan("字" * 20_000, sections=[f"第{n}节" for n in range(50)])
    assert (len(report.topic), len(report.sections), report.language) == (20_000, 50, "zh")


def test_blank_options_are_left_out_and_providers_have_any_case(install, service):
    options = {"writer_provider": "DeepSeek", "writer_model": "", "search_api": None}
    report = service.create_report_plan(TOPIC, options, sections=SECTIONS)
    assert install.rows(report.report_id).options == {"writer_provider": "deepseek"}


def test_bad_default_names_its_variable(install):
    install.env["DEEP_RESEARCH_WRITER_PROVIDER"] = "depseek"
    with pytest.raises(InputError, match=r"unknown provider.*DEEP_RESEARCH_WRITER_PROVIDER"):
        install.plan()


def test_controls_are_dropped_and_other_text_is_kept(service):
    report = service.create_report_plan("β中文😀\x00\x1b\ud800 <b>", sections=["a\r\n\x9b*b*"])
    saved = service.get_report(report.report_id)
    assert (saved.topic, titles(saved)) == ("β中文😀 <b>", ["a *b*"])


@pytest.mark.parametrize("report_id", ["", "0123456789ab", "..", "报告\x00"])
def test_unknown_id_says_how_to_find_one(service, report_id):
    calls = (service.get_report, service.update_report_outline, service.generate_report)
    for call in (*calls, service.cancel_report, service.delete_report):
        with pytest.raises(UnknownReportError, match="list_reports"):
            call(report_id)


def test_refusals_name_tools_only_in_their_notes(install, service, draft):
    planning, queued = service.create_report_plan(TOPIC, wait_seconds=0).report_id, install.start()
    for refused in (
        lambda: service.generate_report(draft),
        lambda: service.retry_plan(draft),
        lambda: service.update_report_outline(planning, title="Early"),
        lambda: service.generate_report(service.cancel_report(planning).report_id),
        lambda: service.update_report_outline(queued, title="Late"),
        lambda: service.revise_section(queued, 1, "Shorter"),
    ):
        with pytest.raises(InputError) as refusal:
            refused()
        assert "_" not in str(refusal.value) and "_" in refusal.value.__notes__[0]


def test_a_network_share_is_refused_before_it_is_touched(install, monkeypatch):
    resolve = Path.resolve

    def local_only(path, **how):
        assert "unlisted-share" not in str(path)
        return resolve(path, **how)

    monkeypatch.setattr(Path, "resolve", local_only)
    options = {"search_api_config": {"paths": [r"\\localhost\unlisted-share\a.txt"]}}
    with (
        ReportService(install.settings, any_path=False) as service,
        pytest.raises(InputError, match="DEEP_RESEARCH_DOCS_DIRS"),
    ):
        service.create_report_plan(TOPIC, options, sections=["Cost"])
