"""The small interfaces that research is written against."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Protocol

from deep_research.core.conversation import Turn
from deep_research.core.options import FILES_ENGINE, public_engines
from deep_research.core.records import Pace, Paper, Usage
from deep_research.evidence import Document, Passage
from deep_research.messages import Message


@dataclass(frozen=True)
class Reply:
    text: str
    """The text has no thinking in it, and may be empty."""
    cut: bool
    """The reply reached `max_tokens` before it ended."""
    usage: Usage


class ChatModel(Protocol):
    @property
    def name(self) -> str:
        """The name has the form `provider/model`."""

    def complete(
        self,
        prompt: str,
        *,
        max_tokens: int,
        json: bool,
        earlier: Sequence[Turn] = (),
        jpeg: bytes = b"",
    ) -> Reply:
        """Send the prompt, after any `earlier` turns of its conversation.

        A request is sent again only if it can be adjusted to what the model turns out to need.
        Raises TransientError, ConfigError, PromptTooLongError or ContentRefusedError.
        With a `jpeg` to look at, it may also raise PictureRejectedError.
        """


@dataclass(frozen=True)
class SearchResult:
    url: str
    title: str
    snippet: str
    text: str = ""
    """If the engine supplied the page's text, the page is not fetched."""
    date: str = ""
    """The date is written as YYYY-MM-DD, or is empty."""
    site: str = ""
    media_type: str = "text/plain"
    """This is the format of `text`."""
    paper: Paper | None = field(default=None, hash=False)
    found_by: str = field(default="", compare=False)
    """This web engine returned the address. No other address may be sent to a provider to fetch."""


@dataclass(frozen=True)
class Found:
    results: tuple[SearchResult, ...]
    usage: Usage
    warnings: tuple[Message, ...] = ()
    passages: tuple[Passage, ...] = ()
    """An engine that has read the documents itself gives passages in place of `results`."""
    documents: tuple[Document, ...] = ()
    """These are the whole documents that the passages come from."""


class SearchEngine(Protocol):
    @property
    def name(self) -> str:
        """The name is spelled as in `search_api`."""

    def search(self, query: str) -> Found:
        """Search once, and return the best result first. An outage never gives an empty result.

        Raises TransientError (BlockedError for a captcha) or ConfigError.
        """


@dataclass(frozen=True)
class Engines:
    primary: tuple[SearchEngine, ...]
    fallback: SearchEngine | None = None
    """This engine gets the queries that every primary engine failed."""
    has_keys: bool = False
    """Some primary engine has a key, so a warning should not advise setting one."""

    @property
    def public(self) -> "Engines":
        """Return those of the engines that search the web."""
        names = public_engines(engine.name for engine in self.primary)
        return replace(self, primary=tuple(e for e in self.primary if e.name in names))

    @property
    def private(self) -> "Engines":
        return Engines(tuple(e for e in self.primary if e not in self.public.primary))

    @property
    def without_files(self) -> "Engines":
        return replace(self, primary=tuple(e for e in self.primary if e.name != FILES_ENGINE))


class Paces(Protocol):
    def changing(self, key: str) -> AbstractContextManager[Pace]:
        """Lend an engine's present pace, which nobody else can change meanwhile."""


@dataclass(frozen=True)
class Fetched:
    markdown: str
    title: str
    usage: Usage


class PageFetcher(Protocol):
    def fetch(self, url: str) -> Fetched | None:
        """Have a provider fetch a page. Return None if it may not or could not, which is free."""


class Shown(Enum):
    """A site showed a page's whole content, only its start, or a wall in its place."""

    WHOLE = "whole"
    START = "start"
    WALL = "wall"


class PageReader(Protocol):
    def judge(self, page: Document) -> Shown:
        """Have the report's model say what the page shows, if the report has one."""

    def fetch_through_provider(self, url: str, found_by: str) -> Fetched | None:
        """Have the report's provider fetch a page, if it has one and the address may be sent."""

    def is_on_intranet(self, url: str) -> bool:
        """Tell whether the address is on a host that the user has listed as private."""

    def read(self, url: str) -> Document:
        """Fetch and read a page. Whatever goes wrong raises UnreadableError."""

    def read_text(self, text: str, url: str, media_type: str) -> Document:
        """Read a page whose text a search engine supplied, or raise UnreadableError."""
