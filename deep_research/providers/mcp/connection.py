"""Keeps one connection to each MCP server, which all of a process's threads share."""

import asyncio
import atexit
import logging
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any, TextIO, TypeVar, cast

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CONNECTION_CLOSED, CallToolResult, Tool

from deep_research.core.settings import Settings
from deep_research.errors import (
    ConfigError,
    CredentialError,
    DeepResearchError,
    TransientError,
    UnreadableError,
)
from deep_research.evidence.decoding import decode
from deep_research.evidence.text import one_line, shorten
from deep_research.messages import Message
from deep_research.providers.http import proxy_for, ssl_context
from deep_research.providers.mcp import supervisor
from deep_research.providers.mcp.servers import Server
from deep_research.providers.reader_pool import Check

IDLE_SECONDS = 300
CLOSING_SECONDS = 10
POLL_SECONDS = 0.2
Result = TypeVar("Result")

_OPEN: dict[str, "Connection"] = {}
_LOCK = threading.Lock()

# The SDK logs addresses and whatever a server prints, either of which may hold a secret.
for _name in ("mcp.client", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Connection:
    """A thread holds the connection until it breaks, lies idle or the process ends."""

    def __init__(self, server: Server, settings: Settings) -> None:
        self.server, self._settings = server, settings
        self._proxy = proxy_for(server.url, settings) if server.url else None
        self._ready: Future[tuple[Client, asyncio.AbstractEventLoop, dict[str, Tool]]] = Future()
        self._closing = threading.Event()
        self._refusal: int | None = None
        self._idle_from = self._answered_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=f"mcp {server.name}", daemon=True)
        self._thread.start()

    def reuse(self) -> bool:
        """Put off closing for idleness, and tell whether the connection can still be used."""
        self._idle_from = time.monotonic() + self.server.timeout_seconds
        return not self._closing.is_set()

    def tools(self, check: Check) -> dict[str, Tool]:
        return self._wait_for(self._ready, check)[2]

    def call(self, tool: str, arguments: dict[str, Any], check: Check) -> CallToolResult:
        """Call a tool. Raise UnreadableError if the server is up, but answers with an error."""
        client, loop, _ = self._wait_for(self._ready, check)
        if not self.reuse():
            raise self._failure(ConnectionError("Connection closed"))
        reply = asyncio.run_coroutine_threadsafe(client.call_tool(tool, arguments), loop)
        try:
            result = self._wait_for(reply, check)
            self._answered_at = time.monotonic()
        finally:
            with suppress(RuntimeError):  # The loop has closed.
                reply.cancel()
        if result.is_error:
            said = self._safe(" ".join(getattr(part, "text", "") for part in result.content))
            raise UnreadableError(
                Message("mcp_tool_failed", name=self.server.name, tool=tool, cause=said)
            )
        return result

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSING_SECONDS)

    def _wait_for(self, future: Future[Result], check: Check) -> Result:
        asked_at = time.monotonic()
        while not wait([future], POLL_SECONDS).done:
            check()
            if not self._thread.is_alive() and not future.done():
                raise self._failure(ConnectionError("Connection closed"))
            # A server may take one call at a time, and is not late while it answers those ahead.
            if time.monotonic() > max(asked_at, self._answered_at) + self.server.timeout_seconds:
                self.close()  # A server that hangs is started afresh for the next call.
                seconds = f"{self.server.timeout_seconds:g}"
                raise TransientError(Message("mcp_late", name=self.server.name, seconds=seconds))
        try:
            return future.result()
        except DeepResearchError:
            raise
        except (Exception, CancelledError) as error:
            is_answer = isinstance(error, MCPError) and error.code != CONNECTION_CLOSED
            # An HTTP server that has restarted answers with an error, until it gets a new session.
            if not is_answer or self.server.url:
                self._closing.set()
            raise self._failure(error) from None

    def _run(self) -> None:
        with tempfile.TemporaryFile() as printed:
            try:
                anyio.run(self._hold, printed)
            except Exception as error:
                self._closing.set()
                if not self._ready.done():
                    printed.seek(0)
                    self._ready.set_exception(self._failure(error, decode(printed.read())))

    async def _hold(self, printed: IO[bytes]) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._cancel_when_closing, tasks.cancel_scope)
            async with self._connected(printed) as client:
                page = await client.list_tools()
                tools = list(page.tools)
                while page.next_cursor:
                    page = await client.list_tools(cursor=page.next_cursor)
                    tools += page.tools
                by_name = {tool.name: tool for tool in tools}
                self._ready.set_result((client, asyncio.get_running_loop(), by_name))
                await anyio.sleep_forever()

    async def _cancel_when_closing(self, scope: anyio.CancelScope) -> None:
        while not self._closing.is_set() and time.monotonic() < self._idle_from + IDLE_SECONDS:
            await anyio.sleep(POLL_SECONDS)
        self._closing.set()
        scope.cancel()

    @asynccontextmanager
    async def _connected(self, printed: IO[bytes]) -> AsyncIterator[Client]:
        server = self.server
        async with AsyncExitStack() as stack:
            if server.command:
                transport = stdio_client(_program(server), cast(TextIO, printed))
            elif server.type == "sse" or (not server.type and server.url.endswith("/sse")):
                transport = sse_client(server.url, httpx_client_factory=self._http_client)
            else:
                http = await stack.enter_async_context(self._http_client())
                transport = streamable_http_client(server.url, http_client=http)
            yield await stack.enter_async_context(Client(transport, validate_tool_results=False))

    def _http_client(self, *_: object, **__: object) -> httpx2.AsyncClient:
        async def note_refusal(response: httpx2.Response) -> None:
            if response.status_code in (401, 403):
                self._refusal = response.status_code

        return httpx2.AsyncClient(
            headers=self.server.headers,
            timeout=httpx2.Timeout(self.server.timeout_seconds, read=None),
            proxy=self._proxy,
            verify=ssl_context(),
            trust_env=False,
            event_hooks={"response": [note_refusal]},
        )

    def _failure(self, error: BaseException, printed: str = "") -> DeepResearchError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        name, command = self.server.name, self.server.command
        if self._refusal:
            return CredentialError(Message("mcp_refused", name=name, status=self._refusal))
        cause = self._safe(str(error) or type(error).__name__)
        if command and isinstance(error, FileNotFoundError | PermissionError | NotADirectoryError):
            return ConfigError(Message("mcp_not_started", name=name, cause=cause))
        if last_words := one_line(self._redacted(printed))[-300:]:
            cause = f"{cause}: {last_words}"
        return TransientError(Message("mcp_down", name=name, cause=cause))

    def _safe(self, text: str) -> str:
        return shorten(one_line(self._redacted(text)), 300)

    def _redacted(self, text: str) -> str:
        return self._settings.redact(self.server.without_values(text))


def _program(server: Server) -> StdioServerParameters:
    """The SDK adds only such variables as PATH, and finds `npx.cmd` on Windows."""
    command, arguments, environment = server.command, server.args, server.environment
    if Path(command).name != command:  # Windows would look for it from our own folder.
        command = str(server.cwd / Path(command).expanduser())
    # A missing program is left to the SDK, whose error says so.
    if sys.platform != "win32" and shutil.which(command, path=environment.get("PATH")):
        command, arguments = sys.executable, ["-I", "-S", supervisor.__file__, command, *arguments]
    return StdioServerParameters(command=command, args=arguments, env=environment, cwd=server.cwd)


def connection_to(server: Server, settings: Settings) -> Connection:
    """Return the open connection, or a new one if it has closed or the server's entry has changed."""
    with _LOCK:
        known = _OPEN.get(server.name)
        if known and known.server == server and known.reuse():
            return known
        if known:
            known.close()
        _OPEN[server.name] = Connection(server, settings)
        return _OPEN[server.name]


@atexit.register
def close_all() -> None:
    with _LOCK:
        while _OPEN:
            _OPEN.popitem()[1].close()
