"""What the rest of the code may ask about a kind of source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import quote

from deep_research.core.settings import Settings
from deep_research.evidence import Document
from deep_research.providers.interfaces import PageReader, SearchResult
from deep_research.providers.reader_pool import Check, carry_on

if TYPE_CHECKING:
    from deep_research.providers.files.search import LocalSearch


@dataclass(frozen=True)
class Readers:
    """The ways that a step has of reading a source."""

    pages: PageReader
    files: Callable[[], "LocalSearch | None"] = lambda: None
    """Opens the user's files, or returns None if the report doesn't search any."""
    settings: Settings | None = None
    """With these, a kind can open a reader of its own."""
    check: Check = carry_on
    """This raises when reading must stop."""
    last_text: str = ""
    """A source that is being read again had this text."""


class SourceKind(ABC):
    is_private: ClassVar[bool]
    """The source's words must never shape a web search."""
    follows_links: ClassVar[bool] = False
    """The researcher may read the pages that the source links to."""
    may_show_a_teaser: ClassVar[bool] = False
    """A reading may give only the start of the text, as a paywall does."""
    is_cited_by_own_title: ClassVar[bool] = False
    """A reference gives the title inside the document, and not the name that it was found under."""

    @abstractmethod
    def owns(self, url: str) -> bool:
        """Tell whether the URL is that of a source of this kind."""

    @abstractmethod
    def read(self, known: SearchResult, readers: Readers) -> Document:
        """Read the source as it is now, or raise UnreadableError."""

    @abstractmethod
    def address(self, document: Document) -> str:
        """Return the key under which a report stores this reading of the source."""

    def reference(self, url: str) -> str:
        """Return a key that is shared by the sources which are pieces of one document."""
        return url

    def link(self, url: str) -> str:
        """Return a link that opens the source, or nothing if no link is safe."""
        return quote(url, safe="%:/?#[]@!$&'()*+,;=", errors="surrogatepass")

    def folders(self, cited: Collection[str]) -> dict[str, str]:
        """Return, for each cited URL of this kind, as much of its folder as tells it apart."""
        return dict.fromkeys(cited, "")

    def file_name(self, url: str) -> str:
        """Return the name that a reference shows in place of the URL, if it has one."""
        return ""
