"""The MCP server, through the real client."""

import asyncio
import json
import os
import re
from pathlib import Path
from unittest import mock

import pytest
from harness import CHECKOUT, MODEL_KEY, SCRIPTS, TAVILY_KEY, TOPIC
from mcp import Client, StdioServerParameters
from mcp.cli.cli import _import_server
from world import error

from deep_research.frontends.mcp.results import compact_json, evidence_page
from deep_research.frontends.mcp.server import create_server
from deep_research.service.views import ClaimView

SECRET = "sk-pasted-by-mistake"


@pytest.fixture
def server(install):
    with mock.patch.dict(os.environ, install.env):
        server = create_server()
        yield server
        if server._service:
            server._service.close()


@pytest.fixture
def call(server):
    """A tool's structured result, or the text of its error."""

    async def once(tool, arguments):
        async with Client(server) as client:
            result = await client.call_tool(tool, arguments)
        return result.content[0].text if result.is_error else result.structured_content

    return lambda tool, **arguments: asyncio.run(once(tool, arguments))


@pytest.mark.slow
def test_whole_flow_over_stdio_with_a_real_consumer(install, world):
    world.lang = "zh"
    install.worker()
    keyless = install.env | {"DEEPSEEK_API_KEY": "", "TAVILY_API_KEY": ""}
    command = StdioServerParameters(
        command=str(SCRIPTS / "deep-research-mcp"), env=keyless, cwd=install.folder
    )

    async def flow():
        async with Client(command) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            plan = await call("create_report_plan", topic="储能的成本如何变化？", depth="quick")
            assert plan["status"] == "draft"
            this = {"report_id": plan["report_id"]}
            sections = [*plan["sections"][:2], {"title": "安全😀"}]
            await call("update_report_outline", **this, sections=sections, confirm=True)
            assert (await call("generate_report", **this))["status"] == "queued"
            return sections, await call("get_report", **this, wait_seconds=45, include_content=True)

    sections, report = asyncio.run(flow())
    assert report["status"] == "completed", report["error"]
    titles = [section["title"] for section in sections]
    assert re.findall(r"(?m)^## (.+)$", report["content"]) == [*titles, "参考文献"]
    assert Path(report["output_path"]).read_text("utf-8") == report["content"]
    log = install.log.read_text("utf-8", "replace")
    assert log and MODEL_KEY not in log and TAVILY_KEY not in log


def test_mcp_dev_finds_the_server_without_touching_the_data_folder(install, monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT)
    with mock.patch.dict(os.environ, install.env):
        server = _import_server(CHECKOUT / "mcp_server.py")
    assert (server.name, server.dependencies) == ("deep-research", [])
    assert not install.data.exists()


def test_schemas_are_plain_enough_for_every_client(server):
    async def listed():
        async with Client(server) as client:
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    tools = asyncio.run(listed())
    assert {"create_report_plan", "update_report_outline", "generate_report"} < tools.keys()
    for tool in tools.values():
        assert not re.search(r'\$ref|anyOf|"type": \[|"null"', json.dumps(tool.input_schema))
        assert all("type" in field for field in tool.input_schema["properties"].values())
        assert tool.description and tool.output_schema
    assert tools["get_report"].annotations.read_only_hint
    sections = tools["update_report_outline"].input_schema["properties"]["sections"]
    assert "title" in sections["items"]["properties"]


def test_json_strings_and_nulls_are_accepted_and_text_stays_text(call, install):
    report = call(
        "create_report_plan",
        topic='["a list?"]',
        sections='[{"name": "成本"}]',
        options='{"max_tokens": 900}',
        language=None,
    )
    assert (report["topic"], report["sections"][0]["title"]) == ('["a list?"]', "成本")
    assert install.rows(report["report_id"]).options == {"max_tokens": 900}
    edited = call(
        "update_report_outline", report_id=report["report_id"], title="null", confirm=None
    )
    assert (edited["title"], edited["status"]) == ("null", "draft")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("create_report_plan", {"topic": " "}, "topic is empty"),
        ("create_report_plan", {"depth": SECRET}, "topic: Field required. depth:"),
        ("create_report_plan", {"topic": "a", "api_key": SECRET}, "no argument api_key"),
        ("create_report_plan", {"topic": "a", "options": {"api_key": SECRET}}, "options.api_key"),
        ("create_report_plan", {"topic": "a", "token_budget": 10**30}, "token_budget"),
        ("get_report", {"report_id": "a", "offset": SECRET}, "offset:"),
        ("generate_report", {"report_id": "missing"}, "No report has that id"),
    ],
)
def test_bad_call_is_a_tool_error_that_repeats_no_value(call, caplog, tool, arguments, message):
    said = call(tool, **arguments)
    assert message in said
    assert SECRET not in said + caplog.text and "Traceback" not in said + caplog.text


def test_planning_failure_is_a_tool_error_that_says_how_to_go_on(call, install, world, monkeypatch):
    world.hook = lambda call: error(401, "Authentication Fails")
    # The steps run whenever the tool pauses to wait for them.
    monkeypatch.setattr("deep_research.service.waiting.time", mock.Mock(monotonic=lambda: 0))
    monkeypatch.setattr("deep_research.service.waiting.time.sleep", lambda seconds: install.drain())
    said = call("create_report_plan", topic=TOPIC)
    [report] = install.service.list_reports()
    assert report.report_id in said and "DEEPSEEK_API_KEY" in said and "feedback" in said


def test_slow_planner_is_answered_with_planning(call, monkeypatch):
    monkeypatch.setattr("deep_research.service.waiting.LONGEST_WAIT", 0.01)
    report = call("create_report_plan", topic=TOPIC)
    assert report["status"] == "planning" and "get_report" in report["next_step"]
    assert call("get_report", report_id=report["report_id"], wait_seconds=999) == report


def test_bad_setting_is_a_tool_error_until_it_is_corrected(call):
    os.environ["DEEP_RESEARCH_THINKING"] = "perhaps"
    assert "DEEP_RESEARCH_THINKING" in call("create_report_plan", topic=TOPIC, sections=["Cost"])
    os.environ["DEEP_RESEARCH_THINKING"] = ""
    assert call("create_report_plan", topic=TOPIC, sections=["Cost"])["status"] == "draft"


def test_client_may_name_only_the_allowed_folders(call, tmp_path):
    for name in ("shared", "shared too"):
        (tmp_path / name).mkdir()
    os.environ["DEEP_RESEARCH_DOCS_DIRS"] = str(tmp_path / "shared")

    def plan(path):
        options = {"search_api_config": {"paths": [str(tmp_path / path)]}}
        return call("create_report_plan", topic=TOPIC, sections=["Cost"], options=options)

    assert plan("shared")["status"] == "draft"
    for outside in ("shared too", "shared/..", "missing"):
        assert "DEEP_RESEARCH_DOCS_DIRS" in plan(outside)


def test_a_refusal_names_the_tool_to_call(call):
    report = call("create_report_plan", topic=TOPIC, sections=["Cost"])
    said = call("generate_report", report_id=report["report_id"])
    assert "not confirmed" in said and "update_report_outline with confirm=true" in said


@pytest.mark.slow
def test_claims_are_listed_by_verdict(call, judged):
    this = {"report_id": judged.report_id}
    counts = call("get_report", **this)["citations"]
    assert counts == {
        "supported": 2,
        "calculated": 1,
        "analysis": 1,
        "unsupported": 2,
        "unchecked": 1,
    }
    for verdict, count in counts.items():
        assert len(call("get_evidence", **this, verdict=verdict)["claims"]) == count
    failed = call("get_evidence", **this, verdict="unsupported")["claims"][0]
    assert (failed["section_id"], failed["sentence"]) == (1, "Nobody buys it.")
    assert "such thing" in failed["reason"] and failed["citations"] == [1]
    assert call("get_evidence", **this, citation=1)["claims"] == []
    assert "unsupported" in call("get_evidence", **this, verdict="wrong")


@pytest.mark.slow
def test_claims_are_paged_and_passages_come_once_if_asked_for(call, judged, monkeypatch):
    this = {"report_id": judged.report_id, "verdict": "unsupported"}
    whole = call("get_evidence", **this)
    assert (whole["passages"], whole["next_offset"]) == ([], None)
    monkeypatch.setattr("deep_research.frontends.mcp.results.PAGE_BYTES", 1)
    first = call("get_evidence", **this, citation=1)
    last = call("get_evidence", **this, citation=1, offset=first["next_offset"])
    assert first["passages"] and (last["passages"], last["next_offset"]) == ([], None)
    assert first["claims"] + last["claims"] == whole["claims"]
    for offset in (-1, 3):
        assert "from 0 to 2" in call("get_evidence", **this, offset=offset)


def test_pages_of_claims_are_full_but_no_larger_than_the_limit():
    same = dict.fromkeys(("citations", "supported_by", "working"), ()) | {"calculated": False}
    same |= {"verdict": "supported", "reason": None, "conflict": None}
    claims = [ClaimView(section_id=n, sentence="储能“成本”" * (n % 40), **same) for n in range(900)]
    pages = [evidence_page([], claims, 0)]
    while pages[-1].next_offset:
        pages.append(evidence_page([], claims, pages[-1].next_offset))
    sizes = [len(compact_json(page.model_dump()).encode()) for page in pages]
    assert [claim for page in pages for claim in page.claims] == claims
    assert max(sizes) <= 30_000 and min(sizes[:-1]) > 29_000


@pytest.mark.slow
def test_a_refresh_takes_another_reports_sources_but_no_forbidden_path(install, call, tmp_path):
    lender, report_id = (install.research(sections=[{"title": t}]).report_id for t in ("A", "B"))
    (private := tmp_path / "private.md").write_text("Not for clients.", "utf-8")
    refused = call("refresh_report", report_id=report_id, paths=[str(private)])
    assert "DEEP_RESEARCH_DOCS_DIRS" in refused
    call("refresh_report", report_id=report_id, sources=[f"report://{lender}"])
    assert install.rows(report_id).lenders == [lender]
