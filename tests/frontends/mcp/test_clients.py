"""What different MCP clients need: plain schemas, progress, resources, a prompt and HTTP."""

import asyncio
import base64
import json
import os
import socket
import threading
from pathlib import Path
from unittest import mock
from urllib.parse import quote

import httpx2
import pytest
from harness import SCRIPTS, TOPIC, holding, until
from mcp import Client, MCPError

from deep_research.core.options import Options
from deep_research.errors import InputError
from deep_research.frontends.mcp.results import compact_json
from deep_research.frontends.mcp.server import create_server
from deep_research.frontends.mcp.tools import Tools
from deep_research.service.exports import read_export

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
    assert {tool.name for tool in tools} == {name for name in dir(Tools) if name[0] != "_"}
    for tool in tools:
        assert tool.description and tool.output_schema and tool.annotations.title
        fields = tool.input_schema["properties"]
        assert all(fields[name]["description"] for name in fields.keys() - {"report_id"})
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


def test_the_tool_list_is_small_and_still_spells_out_the_options(using):
    def size(value):
        return len(compact_json(value).encode())

    tools = using(lambda client: client.list_tools()).tools
    read_by_a_model = [[tool.name, tool.description, tool.input_schema] for tool in tools]
    assert size([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]) <= 48_000
    assert size(read_by_a_model) <= 20_000 and size(read_by_a_model[:4]) <= 7_500
    # Trae drops the tools whose descriptions pass this many characters.
    assert sum(len(tool.description) for tool in tools) <= 8_000
    options = tools[0].input_schema["properties"]["options"]["properties"]
    assert options.keys() == Options.model_fields.keys()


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
def test_a_client_over_http_fetches_exports_by_their_links(install):
    report_id = install.research("储能 50% #1: what next?").report_id
    url = serve_http(install)

    async def fetch(**choices):
        async with Client(url) as client:
            result = await client.call_tool("export_report", {"report_id": report_id} | choices)
            link = result.content[1]
            [content] = (await client.read_resource(link.uri)).contents
        saved = Path(result.structured_content["path"])
        assert (link.uri, link.name) == (result.structured_content["uri"], saved.name)
        assert (link.mime_type, link.size) == (content.mime_type, saved.stat().st_size)
        return content, saved.read_bytes()

    content, saved = asyncio.run(fetch(format="docx", clean=True))
    assert base64.b64decode(content.blob) == saved and content.mime_type.endswith(".document")
    content, saved = asyncio.run(fetch(format="md"))
    assert (content.text.encode(), content.mime_type) == (saved, "text/markdown")


@pytest.mark.slow
def test_only_a_reports_own_exports_are_resources(install, using):
    report, other = install.research(), install.research("Another topic")
    folder, theirs = Path(report.output_path).parent, Path(other.output_path)
    (folder / "notes.md").write_text("The user's own notes.", "utf-8")
    outside = f"../{other.report_id}/{theirs.name}"
    names = ["notes.md", ".written", "missing.docx", outside, str(theirs), theirs.name]
    if os.name != "nt":  # Windows lets only an administrator make links.
        linked = install.service.export_report(report.report_id, "html")
        linked.unlink()
        linked.symlink_to(folder / "notes.md")
        names.append(linked.name)

    async def read_each(client):
        for name in names:
            with pytest.raises(MCPError):
                await client.read_resource(f"report://{report.report_id}/exports/{quote(name)}")

    using(read_each)
    for name in names:
        with pytest.raises(InputError, match="no export of that name"):
            read_export(install.settings, report.report_id, name)


@pytest.mark.slow
def test_a_client_from_before_links_gets_an_export_as_text_alone(install):
    arguments = {"report_id": install.research().report_id, "format": "md"}
    server = install.spawn(SCRIPTS / "deep-research-mcp", stdin=-1, stdout=-1)
    hello = HELLO | {"params": HELLO["params"] | {"protocolVersion": "2025-03-26"}}
    started = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    params = {"name": "export_report", "arguments": arguments}
    for message in (hello, started, HELLO | {"id": 2, "method": "tools/call", "params": params}):
        server.stdin.write(json.dumps(message).encode() + b"\n")
        server.stdin.flush()
    _, exported = (json.loads(server.stdout.readline()) for _ in range(2))
    [text] = exported["result"]["content"]
    assert Path(json.loads(text["text"])["path"]).is_file()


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
