"""The small interfaces that research is written against."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from deep_research.core.records import Pace, Paper, Usage
from deep_research.evidence import Document, Passage
from deep_research.messages import Message


@dataclass(frozen=True)
class Reply:
    text: str
    """The answer without any thinking. It may be empty."""
    cut: bool
    """The reply reached `max_tokens` before it ended."""
    usage: Usage


class ChatModel(Protocol):
    @property
    def name(self) -> str:
        """`provider/model`."""

    def complete(self, prompt: str, *, max_tokens: int, json: bool) -> Reply:
        """One attempt: a request is sent again only adjusted to what the model turns out to need.

        Raises TransientError, ConfigError, PromptTooLongError or ContentRefusedError.
        """


@dataclass(frozen=True)
class SearchResult:
    url: str
    title: str
    snippet: str
    text: str = ""
    """What the engine supplied of the page. When there is some, the page is not fetched."""
    date: str = ""
    """YYYY-MM-DD, or empty."""
    site: str = ""
    media_type: str = "text/plain"
    """How `text` is written."""
    paper: Paper | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Found:
    results: tuple[SearchResult, ...]
    usage: Usage
    warnings: tuple[Message, ...] = ()
    passages: tuple[Passage, ...] = ()
    """In place of `results`, from an engine that has read the documents and ranks passages."""
    documents: tuple[Document, ...] = ()
    """The whole of each document that those come from."""


class SearchEngine(Protocol):
    @property
    def name(self) -> str:
        """As `search_api` spells it."""

    def search(self, query: str) -> Found:
        """One attempt, best result first. No results means no hits, never an outage.

        Raises TransientError (BlockedError for a captcha) or ConfigError.
        """


@dataclass(frozen=True)
class Engines:
    primary: tuple[SearchEngine, ...]
    fallback: SearchEngine | None = None
    """For a query that every primary engine failed."""


class Paces(Protocol):
    def changing(self, key: str) -> AbstractContextManager[Pace]:
        """An engine's pace as of now, to change while nobody else can."""


class PageReader(Protocol):
    def read(self, url: str) -> Document:
        """Raises UnreadableError, whatever went wrong."""

    def read_text(self, text: str, url: str, media_type: str) -> Document:
        """A page whose text a search engine supplied. Raises as `read` does."""
