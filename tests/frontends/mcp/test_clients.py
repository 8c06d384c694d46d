"""What different MCP clients need: plain schemas, progress, resources, a prompt and HTTP."""

import asyncio
import json
import os
import socket
import threading
from pathlib import Path
from unittest import mock

import httpx2
import pytest
from harness import SCRIPTS, TOPIC, holding, until
from mcp import Client, MCPError

from deep_research.frontends.mcp.server import create_server

TOKEN = "a-long-secret-token"
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@pytest.fixture
def using(install):
    """Runs a coroutine function with a connected client."""
    with mock.patch.dict(os.environ, install.env):
        server = create_server()

        async def connected(use):
            async with Client(server) as client:
                return await use(client)

        yield lambda use: asyncio.run(connected(use))
        server.service().close()


def test_all_tools_are_described_in_the_plainest_schemas(using):
    tools = using(lambda client: client.list_tools()).tools
    assert len(tools) == 22
    for tool in tools:
        assert tool.description and tool.output_schema and tool.annotations.title
        assert all(field["description"] for field in tool.input_schema["properties"].values())
        text = json.dumps(tool.input_schema)
        assert not [
            word for word in ("$ref", "anyOf", "oneOf", '"type": [', "null") if word in text
        ]
    read_only = {tool.name for tool in tools if tool.annotations.read_only_hint}
    assert read_only == {
        "get_report",
        "list_reports",
        "get_evidence",
        "get_changes",
        "list_answers",
    }


@pytest.mark.slow
def test_waiting_sends_progress_that_only_grows(install, world, using):
    report_id, seen = install.start(), []
    with holding(world, "prose", 2) as arrived:
        worker = threading.Thread(target=install.drain)
        worker.start()
        assert arrived.wait(20)
        assert "writing: Safety" in wait(using, report_id, seen, 0.2)[-1][2]
    worker.join()
    assert seen and all(1 < progress < 2 and total == 4 for progress, total, _ in seen)


def wait(using, report_id, seen, seconds):
    async def record(progress, total, message):
        seen.append((progress, total, message))

    arguments = {"report_id": report_id, "wait_seconds": seconds}
    using(lambda client: client.call_tool("get_report", arguments, progress_callback=record))
    return seen


@pytest.mark.slow
def test_finished_reports_are_resources(install, using):
    finished = install.research()
    install.start("Not finished")
    [resource] = using(lambda client: client.list_resources()).resources
    [content] = using(lambda client: client.read_resource(resource.uri)).contents
    assert (content.text, content.mime_type) == (finished.content, "text/markdown")

    async def unknown(client):
        with pytest.raises(MCPError, match="list_reports"):
            await client.read_resource("report://nothing")

    using(unknown)


def test_the_prompt_starts_a_research(using):
    [message] = using(lambda client: client.get_prompt("research", {"topic": TOPIC})).messages
    assert TOPIC in message.content.text and "create_report_plan" in message.content.text


@pytest.mark.slow
def test_history_evidence_and_export(install, using):
    this = {"report_id": install.research().report_id}

    def call(tool, **arguments):
        return using(lambda client: client.call_tool(tool, arguments)).structured_content

    assert [r["report_id"] for r in call("list_reports", query="batteries")["reports"]] == [
        *this.values()
    ]
    assert call("get_evidence", **this, citation=1)["passages"][0]["citation"] == 1
    assert "<html" in Path(call("export_report", **this, format="html")["path"]).read_text("utf-8")
    done = install.command("export", this["report_id"], "--output", "out/报告.json")
    assert json.loads((install.folder / "out" / "报告.json").read_text("utf-8")), done.stderr


@pytest.mark.slow
def test_a_client_that_leaves_during_a_wait_is_not_waited_for(install):
    report_id = install.start()
    server = install.spawn(SCRIPTS / "deep-research-mcp", stdin=-1, stdout=-1)
    params = {"name": "get_report", "arguments": {"report_id": report_id, "wait_seconds": 45}}
    params["_meta"] = {"progressToken": 1}
    started = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    for message in (HELLO, started, HELLO | {"id": 2, "method": "tools/call", "params": params}):
        server.stdin.write(json.dumps(message).encode() + b"\n")
        server.stdin.flush()
    until(lambda: b"notifications/progress" in server.stdout.readline(), "the wait to begin")
    server.communicate(timeout=20)


def serve_http(install, host="127.0.0.1"):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    install.spawn(SCRIPTS / "deep-research-mcp", "--http", "--host", host, "--port", str(port))

    def listening():
        with socket.socket() as client:
            return client.connect_ex(
                ("127.0.0.1", port)
            ) == 0 and "Serving" in install.log.read_text("utf-8")

    until(listening, "the server")
    return f"http://127.0.0.1:{port}/mcp"


def status(url, **headers):
    headers["Accept"] = "application/json, text/event-stream"
    return httpx2.post(url, json=HELLO, headers=headers, trust_env=False).status_code


@pytest.mark.slow
def test_http_on_loopback_needs_no_token_but_refuses_other_names(install):
    url = serve_http(install)

    async def reports():
        async with Client(url) as client:
            return (await client.call_tool("list_reports", {})).structured_content

    assert asyncio.run(reports()) == {"reports": []}
    assert status(url, Host="elsewhere.test") == 421


@pytest.mark.slow
def test_a_draft_over_http_reads_no_other_file_and_no_private_address(install, world):
    install.env["DEEP_RESEARCH_PRIVATE_HOSTS"] = ""
    (file := install.folder / "notes.md").write_text("The fee is 300 crowns.", "utf-8")
    url, page = serve_http(install), world.results("fees", 1)[0][0]
    text = f"The fee is 300 crowns ([a]({page}), [b]({file.as_uri()}))."

    async def check(**arguments):
        async with Client(url) as client:
            return await client.call_tool("check_draft", arguments)

    documents = {"search_api_config": {"paths": [str(file)]}}
    for arguments in ({"path": str(file)}, {"text": text, "options": documents}):
        assert "DOCS_DIRS" in asyncio.run(check(**arguments)).content[0].text
    report_id = asyncio.run(check(text=text, sources=[page])).structured_content["report_id"]
    assert install.finish(report_id).citations.unchecked == 1 and not world.calls


# In capitals it is served as any other address is, yet no port is opened to the network.
@pytest.mark.slow
@pytest.mark.parametrize("host", ["127.0.0.1", "LOCALHOST"])
def test_a_token_admits_a_proxys_name_but_no_other_sites_page(install, host):
    install.env["DEEP_RESEARCH_HTTP_TOKEN"] = TOKEN
    url = serve_http(install, host)
    proxied = {"Authorization": f"Bearer {TOKEN}", "Host": "research.test"}
    assert status(url, **proxied) == status(url, **proxied, Origin="http://localhost:6274") == 200
    assert status(url, **proxied, Origin="https://elsewhere.test") == 403


@pytest.mark.slow
def test_http_with_a_token_wants_it(install):
    install.env["DEEP_RESEARCH_HTTP_TOKEN"] = TOKEN
    url = serve_http(install)
    assert [status(url), status(url, Authorization="Bearer wrong")] == [401, 401]
    assert status(url, Authorization=f"Bearer {TOKEN}") == 200


@pytest.mark.slow
def test_http_on_any_other_address_is_refused_without_a_token(install):
    server = install.spawn(SCRIPTS / "deep-research-mcp", "--http", "--host", "127.0.0.2")
    assert server.wait(30) == 1 and "DEEP_RESEARCH_HTTP_TOKEN" in install.log.read_text("utf-8")
