"""A public page on the web."""

from dataclasses import replace
from itertools import accumulate
from urllib.parse import urlsplit

from deep_research.errors import UnreadableError
from deep_research.evidence import Document
from deep_research.evidence.addresses import page_identity, tidy_url
from deep_research.evidence.document import text_of
from deep_research.evidence.reading.blocked_pages import lacks_its_snippet
from deep_research.messages import Message
from deep_research.providers.interfaces import SearchResult
from deep_research.sources.kind import Readers, SourceKind

LONGEST_TEXT = 1_500_000
"""Characters: a long annual report. Ranking more for one section costs more than it finds."""


class WebPage(SourceKind):
    is_private = False
    follows_links = True
    may_show_a_teaser = True

    def owns(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))

    def read(self, known: SearchResult, readers: Readers) -> Document:
        if known.text:
            page = readers.pages.read_text(known.text, known.url, known.media_type)
        else:
            page = readers.pages.read(known.url)
            if lacks_its_snippet(page.text, known.snippet):
                raise UnreadableError(Message("unreadable_wall"))
        return described(known, _start_of(page))

    def address(self, document: Document) -> str:
        return page_identity(document.url)


def described(result: SearchResult, page: Document) -> Document:
    """Return the page with the title, date and site that the search engine gave for it."""
    # An engine's title may be cut short, but it is the one a searcher has seen.
    whole = result.title and not result.title.endswith(("...", "…"))
    return replace(
        page,
        url=tidy_url(result.url),
        title=result.title if whole else page.title or result.title,
        date=result.date or page.date,
        site=result.site or page.site or urlsplit(result.url).hostname or "",
        paper=result.paper,
    )


def _start_of(page: Document) -> Document:
    if len(page.text) <= LONGEST_TEXT:
        return page
    ends = accumulate(len(block.written()) for block in page.blocks)
    blocks = page.blocks[: sum(end <= LONGEST_TEXT for end in ends)]
    unread = (*page.unread, Message("source_too_long", most=LONGEST_TEXT))
    text = text_of(blocks) or page.text[:LONGEST_TEXT]
    return replace(page, text=text, blocks=blocks, unread=unread)
