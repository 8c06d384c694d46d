"""A document from another MCP server, such as the user's wiki."""

from dataclasses import replace

from deep_research.core.hashing import key_of
from deep_research.errors import ConfigError, TransientError, UnreadableError
from deep_research.evidence import Document
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.mcp.addresses import SCHEME, DocumentAddress
from deep_research.sources.kind import Readers, SourceKind


class ServerDocument(SourceKind):
    """It is private, and is read only through its server, even if it has a web address."""

    is_private = True

    def owns(self, url: str) -> bool:
        return url.startswith(SCHEME)

    def read(self, known: SearchResult, readers: Readers) -> Document:
        from deep_research.providers.mcp.search import ServerSearch

        assert readers.settings
        address = DocumentAddress.of(known.url)
        try:
            return ServerSearch(address.server, readers.settings, readers.check).read(address)
        except (ConfigError, TransientError) as error:
            raise UnreadableError(error.message) from None

    def address(self, document: Document) -> str:
        """Every step fetches it anew, so a document that has changed is at once a new source."""
        return key_of(document.url, document.text)

    def reference(self, url: str) -> str:
        """A server that only searches may give another piece of a document for each query."""
        address = DocumentAddress.of(url)
        return replace(address, query="").url if address.id else url

    def link(self, url: str) -> str:
        link = DocumentAddress.of(url).link
        return super().link(link) if link.lower().startswith(("http://", "https://")) else ""

    def file_name(self, url: str) -> str:
        address = DocumentAddress.of(url)
        return "" if self.link(url) else address.id or address.server
