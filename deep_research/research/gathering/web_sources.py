"""Turns search results and given addresses into the report's sources, reading each page once."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

from deep_research.core.hashing import key_of
from deep_research.errors import UnreadableError
from deep_research.evidence import Document
from deep_research.evidence.addresses import page_identity
from deep_research.evidence.duplicates import Fingerprint, find_copies, fingerprint, same_text
from deep_research.messages import Message
from deep_research.providers.interfaces import PageReader, SearchResult
from deep_research.research.context import Context
from deep_research.research.gathering.privacy import is_intranet_page
from deep_research.research.parallel import COMPUTING, each
from deep_research.sources import Readers, kind_of_source
from deep_research.sources.web_page import WebPage, described

_READING: "WeakValueDictionary[tuple[str, str], threading.Lock]" = WeakValueDictionary()
"""A lock for each report and address makes sections that find one page wait for one reading."""
_MAKING_LOCKS = threading.Lock()


class WebSources:
    """Holds one researcher's web sources. `documents` grows in an order that a rerun repeats."""

    def __init__(self, context: Context, reader: PageReader) -> None:
        self._context, self._reader = context, reader
        self._seen: set[str] = set()
        self._found: list[Document] = []
        self._prints: dict[bool, list[Fingerprint]] = {False: [], True: []}
        """The documents' fingerprints are kept both without a sketch and with one."""
        self._given: set[str] = set()
        self.source_ids: dict[str, str] = {}
        """These are the ids of the documents as sources, by URL."""
        self.unread: list[Message] = []
        """These say why each page that is known only by its snippet could not be read."""

    @property
    def documents(self) -> list[Document]:
        """Return the documents. A text found at two addresses, or in two formats, is here once."""
        found = self._found
        formats = ["print" if any(block.page for block in d.blocks) else "web" for d in found]
        mixed = len(set(formats)) > 1
        prints = self._prints[mixed]
        with COMPUTING:
            prints += [
                fingerprint(found[n], formats[n], mixed) for n in range(len(prints), len(found))
            ]
        copies = find_copies(prints, lambda a, b: same_text(found[a], found[b]))
        return [d for n, d in enumerate(found) if n not in copies or d.url in self._given]

    def add_given(self) -> list[Document]:
        """Read the addresses that the user said must be read."""
        note_intranet_pages(self._context, self._reader, self._context.report.addresses)
        given = self._unseen(SearchResult(url, "", "") for url in self._context.report.addresses)
        found = []
        for result, page in zip(given, each(self._read, given), strict=True):
            if isinstance(page, Message):
                self._context.warn(Message("source_unread", url=result.url, why=page))
            else:
                found.append(self._add(page))
        self._given = {document.url for document in found}
        return found

    def read_each(self, urls: Sequence[str]) -> dict[str, Document | Message]:
        """Return each page, or the reason that it can't be read."""
        note_intranet_pages(self._context, self._reader, urls)
        pages = zip(urls, each(self._read, [SearchResult(u, "", "") for u in urls]), strict=True)
        return {url: self._add(page) if isinstance(page, str) else page for url, page in pages}

    def add_known(self, source_ids: Iterable[str]) -> None:
        """Add sources that the report has read for other sections."""
        for source_id in source_ids:
            self._add(source_id)

    def add(self, results: Iterable[SearchResult]) -> list[Document]:
        """Read the results' pages, and return those that were new and could be read."""
        report = self._context.report
        return self._add_new(r for r in results if not is_intranet_page(report, r.url))

    def add_linked(self, url: str, links: Sequence[str]) -> list[Document]:
        """Read those links of the page at `url` that lead neither into the intranet nor out of it."""
        is_inside = self._reader.is_on_intranet(url)
        links = [link for link in links if self._reader.is_on_intranet(link) == is_inside]
        results = [SearchResult(link, "", "") for link in links]
        if not is_intranet_page(self._context.report, url):
            return self.add(results)
        note_intranet_pages(self._context, self._reader, links)
        return self._add_new(results)

    def _add_new(self, results: Iterable[SearchResult]) -> list[Document]:
        new, read = self._unseen(results), []
        for result, page in zip(new, each(self._read, new), strict=True):
            if isinstance(page, str):
                read.append(self._add(page))
                continue
            self.unread.append(Message("page_unread", url=result.url, why=page))
            if result.snippet:
                # Under an address of its own, so that a later run still tries the page itself.
                address = f"{result.url} {result.snippet}"
                snippet = described(result, Document(result.url, "", result.snippet))
                self._add(self._context.journal.keep_sources({address: snippet})[address])
        return read

    def _add(self, source_id: str) -> Document:
        # As stored, not as read: a rerun, and any other step, must see the same.
        document = self._context.journal.source(source_id)
        self._found.append(document)
        self.source_ids[document.url] = source_id
        if document.unread:
            self._context.warn(Message("source_partly_read", url=document.url, why=document.unread))
        return document

    def _unseen(self, results: Iterable[SearchResult]) -> Sequence[SearchResult]:
        """Return one result for each new page, with its text if any engine supplied that."""
        merged: dict[str, SearchResult] = {}
        for result in results:
            if (identity := page_identity(result.url)) not in self._seen:
                known = merged.get(identity, result)
                fuller = result if result.text and not known.text else known
                merged[identity] = replace(fuller, paper=known.paper or result.paper)
        self._seen |= merged.keys()
        return list(merged.values())

    def _read(self, result: SearchResult) -> str | Message:
        """Return the id of the page's source, or the reason that it can't be read."""
        address = page_identity(result.url)
        with _MAKING_LOCKS:
            lock = _READING.setdefault((self._context.report.id, address), threading.Lock())
        with lock:
            return self._read_once(result, address)

    def _read_once(self, result: SearchResult, address: str) -> str | Message:
        journal = self._context.journal
        # Asked first, because another step may have read it since.
        if failure := journal.get(key := key_of("unread", result.url)):
            return Message.from_json(failure)
        if known := journal.find_sources([address]):
            return known[address]
        try:
            if not result.text:
                journal.before_call()
            page = WebPage().read(result, Readers(self._reader))
        except UnreadableError as error:
            journal.put(key, error.message.to_json())
            return error.message
        if page.scans:  # They are read once the outline is confirmed, so it is fetched again then.
            address = f"{address} with scans unread"
        return journal.keep_sources({address: page})[address]


def note_intranet_pages(context: Context, reader: PageReader, urls: Sequence[str]) -> None:
    """Have the report treat those of the pages that are on the intranet as private from now on."""
    report = context.report
    unknown = [url for url in urls if not is_intranet_page(report, url)]
    answers = zip(unknown, each(reader.is_on_intranet, unknown), strict=True)
    if pages := [page_identity(url) for url, is_inside in answers if is_inside]:
        context.journal.note_intranet_pages(pages)
        context.report = replace(report, intranet_pages=(*report.intranet_pages, *pages))


def keep_files(context: Context, documents: Iterable[Document]) -> dict[str, str]:
    """Store the user's files as sources, and return their ids by URL."""
    files = {kind_of_source(document.url).address(document): document for document in documents}
    new = {address: file for address, file in files.items() if address not in context.files_kept}
    # A file that has changed back since the report was written is its current reading again.
    context.files_kept |= context.journal.keep_sources(new, again=bool(context.report.version))
    return {file.url: context.files_kept[address] for address, file in files.items()}
