"""A work that a draft cites by name, and that was not found. Its name stands in for its URL."""

from deep_research.errors import UnreadableError
from deep_research.evidence import Document
from deep_research.messages import Message
from deep_research.providers.interfaces import SearchResult
from deep_research.sources.kind import Readers, SourceKind


class NamedWork(SourceKind):
    is_private = True

    def owns(self, url: str) -> bool:
        return True

    def read(self, known: SearchResult, readers: Readers) -> Document:
        raise UnreadableError(Message("draft_reference_unfound", name=known.url))

    def address(self, document: Document) -> str:
        return document.url

    def link(self, url: str) -> str:
        return ""
