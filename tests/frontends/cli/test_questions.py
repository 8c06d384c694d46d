"""The commands that ask about a report."""

from pathlib import Path

import pytest
from world import error

pytestmark = pytest.mark.slow


def test_ask_list_and_add(run, install, world):
    report_id = install.research().report_id
    asked = run("ask", report_id, "What limited storage?")
    assert asked.code == 0 and "\n[" in asked.out and world.sites[0][:16] in asked.out
    assert asked.out in run("answers", report_id).out
    added = run("add-answer", report_id, 1, "--title", "Limits", "--after", "cost")
    assert "## Limits" in Path(added.out.strip()).read_text("utf-8")
    assert "Asked of version 1" in run("answers", report_id).out
    world.hook = lambda call: error(402, "Insufficient Balance")
    failed = run("ask", report_id, "And supply?")
    assert (failed.code, failed.out) == (1, "") and "ask the same again" in failed.err


def test_ask_with_no_report(run, install):
    asked = run("ask", "What limits grid storage?", "--option", "search_api=tavily")
    [report] = install.service.list_reports()
    assert asked.code == 0 and "\n[1] " in asked.out and report.report_id in asked.err
    assert "Put the question after it" in run("ask", report.report_id).err


def test_a_question_needs_no_quotes_and_a_mistyped_id_is_none(run, install):
    asked = run("ask", "Storage", "costs?", "--option", "search_api=tavily")
    [report] = install.service.list_reports()
    assert asked.code == 0 and report.title == "Storage costs?"
    assert f"Report {report.report_id}: " in asked.err
    assert run("ask", report.report_id, "And", "in", "Spain?").code == 0
    assert run("ask", "0123456789a", "Why?").code == run("ask", "mine", "And why?").code != 0
    assert len(install.service.list_reports()) == 1
    assert "[OPTIONS] [ID] QUESTION" in run("ask", "--help").out
