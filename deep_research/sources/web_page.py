"""A page on the web. It is public, unless its report lists it in `intranet_pages`."""

from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from urllib.parse import urlsplit

from deep_research.errors import UnreadableError
from deep_research.evidence import Document
from deep_research.evidence.addresses import page_identity, tidy_url
from deep_research.evidence.document import text_of
from deep_research.evidence.page_titles import without_site
from deep_research.evidence.reading.blocked_pages import lacks_its_snippet, may_be_a_wordy_wall
from deep_research.messages import Message
from deep_research.providers.interfaces import SearchResult, Shown
from deep_research.sources.kind import Readers, SourceKind

LONGEST_TEXT = 1_500_000
"""Characters: a long annual report. Ranking more for one section costs more than it finds."""
NOT_FOR_A_PROVIDER = (
    "unreadable_private",
    "unreadable_leads_inside",
    "unreadable_scheme",
    "unreadable_userinfo",
    "unreadable_host_invalid",
    "unreadable_host_unknown",
    "unreadable_media",
    "unreadable_sent_home",
)
"""After these failures there is no page, or it leads somewhere that we may not go."""
MISSING = (Message("unreadable_status", status=404), Message("unreadable_status", status=410))
DOWN = tuple(Message("unreadable_status", status=status) for status in range(500, 600))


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
            page = _read_or_fetch(known, readers)
        return described(known, _start_of(page))

    def address(self, document: Document) -> str:
        return page_identity(document.url)


def _read_or_fetch(known: SearchResult, readers: Readers) -> Document:
    """Read the page, or have a provider fetch it. If neither can, raise our own reading's error."""
    pages = readers.pages
    try:
        return _unless_a_wall(pages.read(known.url), known, readers)
    except UnreadableError as error:
        if _may_fetch(known, error.message) and (
            fetched := pages.fetch_through_provider(known.url, known.found_by)
        ):
            # The provider may have met the same wall.
            with suppress(UnreadableError):
                page = pages.read_text(fetched.markdown, known.url, "text/markdown")
                page = replace(page, title=fetched.title or page.title, fetched_by_provider=True)
                return _unless_a_wall(page, known, readers)
        raise


def _may_fetch(known: SearchResult, why: Message) -> bool:
    if not known.found_by or why.id in NOT_FOR_A_PROVIDER or why in MISSING:
        return False
    # A page that is being read again has no snippet. While its site is down, a provider could
    # only have an old copy, and the report would be called up to date.
    return bool(known.snippet) or why not in DOWN


def _unless_a_wall(page: Document, known: SearchResult, readers: Readers) -> Document:
    shown = Shown.WALL if lacks_its_snippet(page.text, known.snippet) else Shown.WHOLE
    if shown is Shown.WHOLE and may_be_a_wordy_wall(page.text, known.snippet or readers.last_text):
        shown = readers.pages.judge(page)
    if shown is Shown.WALL:
        raise UnreadableError(Message("unreadable_wall"))
    if shown is Shown.START:
        return replace(page, unread=(*page.unread, Message("rest_held_back")))
    return page


def described(result: SearchResult, page: Document) -> Document:
    """Return the page with the title, date and site that the search engine gave for it."""
    # An engine's title may be cut short, but it is the one a searcher has seen.
    whole = result.title and not result.title.endswith(("...", "…"))
    title = result.title if whole else page.title or result.title
    site = result.site or page.site or urlsplit(result.url).hostname or ""
    headings = [block.text for block in page.blocks if block.kind == "heading"][:3]
    return replace(
        page,
        url=tidy_url(result.url),
        title=without_site(title, result.url, [site, page.site], headings),
        date=result.date or page.date,
        site=site,
        paper=result.paper,
        found_by=result.found_by,
    )


def _start_of(page: Document) -> Document:
    if len(page.text) <= LONGEST_TEXT:
        return page
    ends = accumulate(len(block.written()) for block in page.blocks)
    blocks = page.blocks[: sum(end <= LONGEST_TEXT for end in ends)]
    unread = (*page.unread, Message("source_too_long", most=LONGEST_TEXT))
    text = text_of(blocks) or page.text[:LONGEST_TEXT]
    return replace(page, text=text, blocks=blocks, unread=unread)
