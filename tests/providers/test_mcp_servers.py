"""Asking another MCP server: its entry in the settings, its answers, its faults and its process."""

import json
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import uvicorn
import wiki
from filelock import FileLock, Timeout
from harness import MODEL_KEY, until
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import Response

from deep_research.errors import ConfigError, CredentialError, TransientError
from deep_research.providers.mcp import connection
from deep_research.providers.mcp.addresses import DocumentAddress
from deep_research.providers.mcp.answers import Item, items_in, value_of
from deep_research.providers.mcp.search import ServerSearch
from deep_research.providers.mcp.servers import find_server

PAGES = {"Fees": "The mooring fee is 450 crowns.", "渡轮": "渡轮 fee 为 30 元。"}
TOKEN = "tok-5e1f09a7c3"


@pytest.fixture(autouse=True)
def no_connection_stays():
    yield
    connection.close_all()


def search(install, query):
    return ServerSearch("wiki", install.settings).search(query)


def texts(install, query="fee"):
    return [passage.text for passage in search(install, query).passages]


def is_running(folder):
    """The server holds this lock for as long as it lives."""
    try:
        with FileLock(folder / "running.lock", timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def served(kind):
    """Serve the wiki on loopback to those who have the token, and yield its address."""
    server = wiki.make_server()
    app = server.sse_app() if kind == "sse" else server.streamable_http_app()

    async def guarded(scope, receive, send):
        allowed = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", ())
        await (app if allowed or scope["type"] != "http" else Response(status_code=401))(
            scope, receive, send
        )

    with socket.create_server(("127.0.0.1", 0)) as listener:
        http = uvicorn.Server(uvicorn.Config(guarded, log_config=None, ws="none"))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{kind}"
        (thread := threading.Thread(target=http.run, args=([listener],))).start()
        try:
            until(lambda: http.started, "the server to start")
            yield address
        finally:
            connection.close_all()
            http.should_exit = True
            thread.join()


@pytest.mark.slow
def test_threads_share_one_noisy_server(install, capfd):
    folder = wiki.listed(install, PAGES, env={"NOISY": 1})
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda _: texts(install), range(6)))
    assert found == [list(PAGES.values())] * 6
    assert len({process for process, _, _ in wiki.calls(folder)}) == 1
    assert texts(install, "absent") == [] and capfd.readouterr() == ("", "")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mcp", "sse"])
def test_an_http_server_gets_its_token_from_the_settings(install, monkeypatch, kind):
    with served(kind) as url:
        headers = {"Authorization": "Bearer ${WIKI_TOKEN}"}
        monkeypatch.chdir(wiki.listed(install, PAGES, url=url, headers=headers))
        with pytest.raises(ConfigError, match="needs the variable WIKI_TOKEN"):
            texts(install)
        install.env["WIKI_TOKEN"] = "tok-outdated"
        with pytest.raises(CredentialError, match="HTTP 401"):
            texts(install)
        install.env["WIKI_TOKEN"] = TOKEN
        assert texts(install) == list(PAGES.values())


def test_an_http_server_that_is_down_is_an_outage(install):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        wiki.listed(install, {}, url=f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp?key={TOKEN}")
        with pytest.raises(TransientError, match="wiki did not answer") as raised:
            texts(install)
    assert TOKEN not in str(raised.value)


@pytest.mark.slow
def test_another_tool_can_be_named_and_its_answer_read_again(install):
    named = {"searchTool": "grep", "queryArgument": "words", "fetchTool": ""}
    wiki.listed(install, PAGES, **named, searchArguments={"prefix": "Found. "})
    (document,) = search(install, "mooring").documents
    assert document.text == f"Found. {PAGES['Fees']}"
    again = ServerSearch("wiki", install.settings).read(DocumentAddress.of(document.url))
    assert again == document


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "advice"),
    [
        ("find", "one of these: search, fetch"),
        ("grep", "words, prefix"),
        ("erase", "not read-only"),
    ],
)
def test_a_tool_that_does_not_fit_is_not_called(install, tool, advice):
    folder = wiki.listed(install, PAGES, searchTool=tool)
    with pytest.raises(ConfigError, match=advice):
        texts(install)
    assert not wiki.calls(folder)


@pytest.mark.slow
def test_a_server_gets_none_of_our_keys_and_its_own_stay_out_of_documents(install, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", MODEL_KEY)
    wiki.listed(install, {}, searchTool="variables", env={"WIKI_KEY": TOKEN, "SPACE": "finance"})
    assert texts(install, "DEEPSEEK_API_KEY WIKI_KEY SPACE") == [
        "DEEPSEEK_API_KEY is None. WIKI_KEY is [hidden]. SPACE is finance."
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "program",
    [{}, {"args": ["-c", "import os, sys; sys.exit('Bad login ' + os.environ['LOGIN'])"]}],
    ids=["in an answer", "as it starts"],
)
def test_an_error_is_told_without_the_servers_secret(install, program):
    wiki.listed(install, {}, env={"LOGIN": TOKEN}, **program)
    with pytest.raises(TransientError, match=r"Bad login \[hidden\]"):
        texts(install, "complain")


@pytest.mark.slow
def test_a_server_that_crashed_is_started_again(install):
    wiki.listed(install, PAGES)
    with pytest.raises(TransientError, match="wiki did not answer"):
        texts(install, "crash")
    assert texts(install) == list(PAGES.values())


@pytest.mark.slow
def test_a_server_that_never_answers_is_given_up(install):
    wiki.listed(install, {}, args=["-c", "import time; time.sleep(600)"], timeoutSeconds=0.3)
    with pytest.raises(TransientError, match="raise its timeoutSeconds"):
        texts(install)


@pytest.mark.slow
def test_a_cancelled_step_does_not_wait_for_a_slow_server(install):
    folder = wiki.listed(install, PAGES, timeoutSeconds=3600)

    def check():
        if wiki.calls(folder):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ServerSearch("wiki", install.settings, check).search("hang")


@pytest.mark.slow
def test_an_idle_server_is_stopped_and_comes_back(install, monkeypatch):
    folder = wiki.listed(install, PAGES)
    assert texts(install) and is_running(folder)
    with monkeypatch.context() as patch:
        patch.setattr(connection, "IDLE_SECONDS", -3600)
        until(lambda: not is_running(folder), "the server to stop")
    assert texts(install)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_no_server_outlives_its_process(install, ending):
    """This one does not stop when its input closes, as many that keep a timer don't."""
    folder = wiki.listed(install, PAGES, env={"STUBBORN": 1})
    process = install.python(
        "import time\n"
        "from deep_research.core.settings import Settings\n"
        "from deep_research.providers.mcp.search import ServerSearch\n"
        "ServerSearch('wiki', Settings.load()).search('fee')\n"
        f"time.sleep({600 if ending == 'kill' else 0})"
    )
    until(lambda: len(wiki.calls(folder)) == 3, "the search")
    if ending == "kill":
        process.kill()
    until(lambda: process.poll() is not None and not is_running(folder), "both to end", 30)


@pytest.mark.slow
def test_a_launcher_such_as_npx_is_found_by_its_plain_name(install, monkeypatch):
    (folder := install.folder / "Program Files").mkdir()
    if sys.platform == "win32":
        (folder / "launch.cmd").write_text('@"%PYTHON%" %*\n')
    else:
        (folder / "launch").write_text('#!/bin/sh\n"$PYTHON" "$@"\n')
        (folder / "launch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    pages = wiki.listed(
        install, PAGES, command="launch", env={"PYTHON": sys.executable, "STUBBORN": 1}
    )
    assert texts(install) == list(PAGES.values())
    connection.close_all()
    until(lambda: not is_running(pages), "the launcher's child to end", 30)


@pytest.mark.parametrize(
    ("saved", "advice"),
    [
        ('{"mcpServers": {\n"wiki": {"command": "C:\\wiki"}}}', "not valid JSON at line 2"),
        ("[]", "an object named mcpServers"),
        ('{"mcpServers": {"wiki": {}}}', "needs a command"),
        ('{"mcpServers": {"wiki": {"command": "a", "args": "b"}}}', "Correct args"),
        ('{"mcpServers": {"wiki": {"command": "a", "disabled": true}}}', "is disabled"),
    ],
)
def test_a_faulty_list_says_what_to_mend(install, saved, advice):
    wiki.listed(install, {})
    (install.folder / "sources.json").write_text(saved, "utf-8")
    with pytest.raises(ConfigError, match=advice):
        find_server("wiki", install.settings)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_that_was_saved_on_windows_is_read(install, encoding):
    wiki.listed(install, {})
    saved = '{"servers": {"知识库": {"command": "npx", "args": ["D:/资料"]}}}'
    (install.folder / "sources.json").write_text(saved, encoding)
    assert find_server("知识库", install.settings).args == ["D:/资料"]


@pytest.mark.parametrize(
    "entry",
    [
        {"args": ["--api-key", TOKEN]},
        {"args": [f"--token={TOKEN}"]},
        {"args": ["--header", f"Authorization: Bearer {TOKEN}"]},
        {"args": [f"postgresql://me:{TOKEN}@wiki.invalid/pages"]},
        {"args": [f"https://wiki.invalid/mcp?space=a&apiKey={TOKEN}&b=c"]},
        {"env": {"HEADERS": json.dumps({"Authorization": f"Bearer {TOKEN}"})}},
        {"headers": {"X-Api-Key": TOKEN}},
        {"searchArguments": {"access_token": TOKEN}},
    ],
)
def test_a_secret_is_hidden_wherever_the_entry_has_it(install, entry):
    wiki.listed(install, {}, **entry)
    assert find_server("wiki", install.settings).without_secrets(f"Not {TOKEN}.") == "Not [hidden]."


def test_other_values_of_the_entry_stay_in_a_document(install):
    wiki.listed(
        install, {}, env={"MAX_TOKENS": 100000, "AUTHOR": "Harbour", "AUTH_MODE": "default"}
    )
    text = "Harbour dues are 100000 by default."
    assert find_server("wiki", install.settings).without_secrets(text) == text


def as_text(*values):
    return {"content": [{"type": "text", "text": json.dumps(value)} for value in values]}


HIT = {"id": 7, "title": "Fees", "text": "450"}


@pytest.mark.parametrize(
    "result",
    [
        {"structuredContent": {"results": [HIT]}},
        {"structuredContent": {"result": [HIT]}},
        {"structuredContent": {"result": json.dumps({"results": [HIT]})}},
        as_text({"total": 1, "hits": [HIT]}),
        as_text([HIT]),
        as_text(HIT),
    ],
)
def test_results_are_found_in_each_usual_wrapping(result):
    assert items_in(value_of(result), "id") == [Item(7, "Fees", "", "450")]


@pytest.mark.parametrize(
    "value", [[], {"results": []}, {"results": None}, {"query": "fee", "total": 0, "hits": []}]
)
def test_an_empty_answer_is_no_document(value):
    assert items_in(value_of(as_text(value)), "id") == []


@pytest.mark.parametrize(
    ("hit", "text"),
    [
        ({"passage": "Fees rose.", "score": 0.83}, "passage: Fees rose."),
        ({"passage": "Fees rose.", "meta": {"_score": 7.2}}, "passage: Fees rose."),
        ({"pupil": "Li", "score": 95.5}, "pupil: Li\n\nscore: 95.5"),
    ],
)
def test_how_well_a_hit_matched_is_no_part_of_its_text(hit, text):
    assert items_in([hit], "id") == [Item(text=text)]


FIELDS = st.sampled_from(["id", "type", "text", "content", "result", "results", "resource", "url"])
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["text", "resource", "", "[1]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=3),
)


@given(JSON)
def test_any_answer_gives_items_that_can_be_read(value):
    for item in items_in(value_of(as_text(value)), "id"):
        assert isinstance(item.text, str) and (item.id != "" or item.text)


@given(st.builds(DocumentAddress, st.text(), st.text(), st.text(), st.text()))
def test_an_address_keeps_all_its_parts(address):
    assert DocumentAddress.of(address.url) == address
