"""Searches another MCP server, and reads its documents."""

from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

from mcp_types import ToolAnnotations

from deep_research.core.options import MCP_PREFIX
from deep_research.core.records import Usage
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, TransientError, UnreadableError
from deep_research.evidence import Document, Passage, PassageIndex
from deep_research.evidence.reading import MAX_TITLE
from deep_research.evidence.text import one_line
from deep_research.messages import Message
from deep_research.providers.files.search import PASSAGES_PER_RESULT
from deep_research.providers.interfaces import Found
from deep_research.providers.mcp.addresses import DocumentAddress
from deep_research.providers.mcp.answers import Item, item_of, items_in, value_of
from deep_research.providers.mcp.connection import connection_to
from deep_research.providers.mcp.servers import Server, find_server
from deep_research.providers.pages.fetch import WebReader
from deep_research.providers.reader_pool import Check, carry_on


class ServerSearch:
    """This search engine asks one server of the user's, which is started when first needed."""

    def __init__(
        self, name: str, settings: Settings, check: Check = carry_on, max_results: int = 5
    ) -> None:
        self.name = MCP_PREFIX + name
        self._settings = settings
        self._check, self._max_results = check, max_results
        self._reader = WebReader(settings, check)
        self._read: dict[DocumentAddress, Document] = {}
        """A step fetches each document once, however many of its queries find it."""

    @cached_property
    def _server(self) -> Server:
        """It is looked up late, so that a server which the user has removed fails only its searches."""
        return find_server(self.name.removeprefix(MCP_PREFIX), self._settings)

    def search(self, query: str) -> Found:
        try:
            found = self._results(query)
        except UnreadableError as error:
            raise TransientError(error.message) from None
        documents, warnings = [], []
        for address, item in list(found.items())[: self._max_results]:
            try:
                if address not in self._read:
                    self._read[address] = self._document(address, item)
                documents.append(self._read[address])
            except UnreadableError as error:
                name = item.title or address.id
                warnings.append(Message("mcp_document_unread", title=name, why=error.message))
        if warnings and not documents:
            raise TransientError(warnings[0])
        ranks = zip_longest(*(_best_passages(document, query) for document in documents))
        passages = tuple(passage for rank in ranks for passage in rank if passage)
        return Found((), Usage(searches=1), tuple(warnings), passages, tuple(documents))

    def read(self, address: DocumentAddress) -> Document:
        """Read a document as it is now. Raises UnreadableError, TransientError or ConfigError."""
        if not address.query:
            return self._document(address, Item(address.id))
        if item := self._results(address.query).get(address):
            return self._document(address, item)
        raise UnreadableError(Message("mcp_no_longer_found", name=self._server.name))

    def _results(self, query: str) -> dict[DocumentAddress, Item]:
        server = self._server
        tools = connection_to(server, self._settings).tools(self._check)
        can_fetch = server.fetch_tool or (server.fetch_tool is None and "fetch" in tools)
        value = self._call(
            server.search_tool, server.query_argument, query, server.search_arguments
        )
        found: dict[DocumentAddress, Item] = {}
        for item in items_in(value, server.id_field):
            if can_fetch and item.id != "":
                found[DocumentAddress(server.name, str(item.id), link=item.link)] = item
                continue
            address = DocumentAddress(server.name, str(item.id or item.title), query, item.link)
            # Several results may be pieces of one document.
            before = found.get(address, Item()).text
            found[address] = replace(item, text=f"{before}\n\n{item.text}".strip())
        return found

    def _document(self, address: DocumentAddress, listed: Item) -> Document:
        server, item = self._server, listed
        if not address.query:
            value = self._call(server.fetch_tool or "fetch", server.id_argument, address.id, {})
            item = item_of(value, server.id_field)
        document = self._reader.read_text(item.text, address.url, "text/markdown")
        named = document.title if address.id else address.query
        title = one_line(item.title or listed.title or named)[:MAX_TITLE]
        return replace(document, title=title, site=server.name)

    def _call(self, tool: str, argument: str, value: str, others: dict[str, Any]) -> Any:
        server = self._server
        connection = connection_to(server, self._settings)
        tools = connection.tools(self._check)
        if tool not in tools:
            raise ConfigError(
                Message("mcp_tool_missing", name=server.name, tool=tool, names=tuple(tools))
            )
        hints, schema = tools[tool].annotations, tools[tool].input_schema
        if _says_it_writes(hints):
            raise ConfigError(Message("mcp_tool_writes", name=server.name, tool=tool))
        known = schema.get("properties") or {argument: {}}
        if argument not in known or not set(schema.get("required", ())) <= {argument, *others}:
            raise ConfigError(
                Message("mcp_arguments_wrong", name=server.name, tool=tool, names=tuple(known))
            )
        arguments = others | {argument: _as_typed(value, known[argument])}
        result = connection.call(tool, arguments, self._check).model_dump(
            by_alias=True, mode="json"
        )
        return _without_secrets(value_of(result), server)


def _says_it_writes(hints: ToolAnnotations | None) -> bool:
    """Most servers say nothing, and then the user's choice of tool is trusted."""
    if hints is None or hints.read_only_hint:
        return False
    return hints.read_only_hint is False or bool(hints.destructive_hint)


def _without_secrets(value: Any, server: Server) -> Any:
    if isinstance(value, dict):
        return {name: _without_secrets(inner, server) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without_secrets(inner, server) for inner in value]
    return server.without_secrets(value) if isinstance(value, str) else value


def _as_typed(value: str, schema: object) -> object:
    """Return a query or an id as the type that the tool's argument has."""
    match schema:
        case {"type": "integer" | "number"} if value.isdecimal():
            return int(value)
        case {"type": "array"}:
            return [value]
    return value


def _best_passages(document: Document, query: str) -> list[Passage]:
    """A server may match by meaning, so a document with none of the words gives its opening."""
    index = PassageIndex([document])
    return index.evidence(query, PASSAGES_PER_RESULT) or index.passages_of(document.url)[:1]
