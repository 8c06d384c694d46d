"""Numbers the sources that a report cites."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from deep_research.core.bibliography import Description, description_of
from deep_research.core.records import Claim, Paper, Report, SavedPassage, Section
from deep_research.errors import InputError
from deep_research.evidence.text import WIDE, one_line
from deep_research.export.quotations import link_to_text
from deep_research.messages import Message
from deep_research.prose.marks import find_marks
from deep_research.sources import kind_of_source
from deep_research.sources.kind import SourceKind

_FILE_SUFFIXES = (
    ".pdf",
    ".doc",
    ".docx",
    ".odt",
    ".rtf",
    ".epub",
    ".ppt",
    ".pptx",
    ".xls",
    ".xlsx",
)


@dataclass(frozen=True)
class Source:
    number: int
    url: str
    title: str
    date: str
    site: str
    passages: tuple[SavedPassage, ...]
    """These are the cited passages, in the order in which they are first cited."""
    language: str = "en"
    folder: str = ""
    """This is just enough of a local file's folder to tell it from another source of its name."""
    described: Description = field(default_factory=Description, compare=False)
    """Its first page or the user says this of it. `title` and `date` have taken that in."""

    @property
    def reference(self) -> str:
        return reference_of(self.url)

    @property
    def paper(self) -> Paper | None:
        return next(filter(None, (passage.paper for passage in self.passages)), None)

    @property
    def is_file(self) -> bool:
        """Tell whether this is a file, the user's or one on the web, and not a web page."""
        return (
            kind_of_source(self.url).is_cited_by_own_title
            or any(passage.page for passage in self.passages)
            or self.url.lower().endswith(_FILE_SUFFIXES)
        )

    @property
    def byline(self) -> str:
        if "authors" in self.described:
            return "; ".join(self.described["authors"])
        authors = self.paper["authors"] if self.paper else []
        names = [" ".join(reversed(name)) for name in authors[:3]]
        if authors[3:]:
            names.append("等" if WIDE.search(names[0]) else "et al")
        return ", ".join(names)

    @property
    def publisher(self) -> str:
        journal = self.paper["journal"] if self.paper else ""
        return self.described.get("publisher", journal or self.site)

    @property
    def issued(self) -> str:
        return self.described.get("date", self.date or (self.paper["year"] if self.paper else ""))

    @property
    def link(self) -> str:
        """Return the source's link, which opens a PDF at the first of the cited pages."""
        return self.link_to(min(self.passages, key=lambda passage: passage.page or 0))

    def link_to(self, passage: SavedPassage, text: str = "") -> str:
        """Return a link that opens the source at the passage's page, or else at some of its text."""
        if self._link and passage.page and passage.page_kind == "page":
            return f"{self._link.partition('#')[0]}#page={passage.page}"
        # A result is nowhere in its source.
        return link_to_text(self._link, "" if passage.result else text)

    def place(self, *passages: SavedPassage) -> str:
        """Name the pages, slides or sheets that the passages are on, if the source has any."""
        pages = sorted({passage.page for passage in passages if passage.page})
        if not pages:
            return ""
        if sheets := tuple(dict.fromkeys(one_line(p.sheet) for p in passages if p.sheet)):
            return Message("place_sheets", names=sheets).worded(self.language)
        spans = page_spans(passages)
        if passages[0].page_kind == "slide":
            said = Message("place_slides" if pages[1:] else "place_slide", pages=spans)
        else:
            said = Message("place_pages" if pages[1:] else "place_page", pages=spans)
        return said.worded(self.language)

    def cited(self, claim: Claim, ids: Collection[int]) -> list[SavedPassage]:
        """Return the passages whose pages a citation names: those the checker pointed to, or all."""
        paged = [p for p in self.passages if p.id in ids and p.page and p.page_kind != "sheet"]
        pointed = {quote[0] for quote in claim.quotes}
        return [passage for passage in paged if passage.id in pointed] or paged

    @property
    def _link(self) -> str:
        return kind_of_source(self.url).link(self.url)

    @property
    def file_name(self) -> str:
        """Return the name of the source's file, or "" if it is not a file."""
        return one_line(self.folder + kind_of_source(self.url).file_name(self.url))

    @property
    def address(self) -> str:
        """Return a web page's link for readers on paper, or "" if the name already is that link."""
        return "" if self.name == self.url else self.web_address

    @property
    def web_address(self) -> str:
        return "" if self.file_name else self._link

    @property
    def name(self) -> str:
        if self.folder and self.file_name.endswith(f"/{self.title}"):
            return self.file_name
        return self.title or self.file_name or one_line(self.url)

    @property
    def details(self) -> list[str]:
        return self.details_of(*self.passages)

    def details_of(self, *passages: SavedPassage) -> list[str]:
        """Return what a reference says after the name: where the source is, its date and pages."""
        where = self.file_name if self._link or self.file_name else one_line(self.url)
        doi = f"doi:{self.paper['doi']}" if self.paper and self.paper["doi"] else ""
        publication = [self.byline, self.publisher, self.issued, doi]
        details = dict.fromkeys((where, *publication, self.place(*passages), *self.remarks))
        return [detail for detail in details if detail and detail != self.name]

    @property
    def remarks(self) -> list[str]:
        """Return notes for a draft's reference: what the draft calls it, and if it was unreadable."""
        words = next((p.cited_as for p in self.passages if p.cited_as not in self.name), "")
        remarks = [Message("label_cited_as", words=words)] if words else []
        remarks += [] if self.passages[0].text else [Message("label_source_unread")]
        return [remark.worded(self.language) for remark in remarks]


def reference_of(url: str) -> str:
    """Return a key that is the same for all the URLs that are cited under one number."""
    return kind_of_source(url).reference(url)


def number_sources(report: Report, passages: Mapping[int, SavedPassage]) -> list[Source]:
    """Return one source for each cited document, numbered by first appearance in outline order."""
    cited: dict[str, dict[int, SavedPassage]] = {}
    for section in report.sections:
        for mark in find_marks(section.text or ""):
            for passage in (passages[p] for p in mark.passage_ids if p in passages):
                cited.setdefault(reference_of(passage.url), {})[passage.id] = passage
    by_kind: dict[SourceKind, list[str]] = {}
    for url in cited:
        by_kind.setdefault(kind_of_source(url), []).append(url)
    folders = {url: f for kind, urls in by_kind.items() for url, f in kind.folders(urls).items()}
    return [
        _source(n, tuple(group.values()), report, folders[url])
        for n, (url, group) in enumerate(cited.items(), 1)
    ]


def source_numbered(sources: Sequence[Source], number: int) -> Source:
    """Return the source that a user names by its citation's number, or raise InputError."""
    if 1 <= number <= len(sources):
        return sources[number - 1]
    known = (
        Message("export_sources_known", count=len(sources))
        if sources
        else Message("export_sources_none")
    )
    raise InputError(Message("export_unknown_source", number=number, known=known))


def page_spans(passages: Sequence[SavedPassage]) -> tuple[str, ...]:
    """Return the passages' pages with neighbours joined, such as `3` and `5–7`."""
    pages = sorted({passage.page for passage in passages if passage.page})
    runs: list[list[int]] = []
    for page in pages:
        if runs and page == runs[-1][-1] + 1:
            runs[-1].append(page)
        else:
            runs.append([page])
    return tuple(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def sources_beside(
    report: Report, passages: Mapping[int, SavedPassage], answer: Section
) -> list[Source]:
    """Return the sources that an answer cites, under the report's numbers. New ones follow those."""
    both = number_sources(replace(report, sections=(*report.sections, answer)), passages)
    own = {s.reference: s for s in number_sources(replace(report, sections=(answer,)), passages)}
    return [replace(own[s.reference], number=s.number) for s in both if s.reference in own]


def _source(number: int, passages: tuple[SavedPassage, ...], report: Report, folder: str) -> Source:
    def known(field: str) -> str:
        return next(filter(None, (one_line(getattr(p, field)) for p in passages)), "")

    url = passages[0].url
    own_title = known("source_title") if kind_of_source(url).is_cited_by_own_title else ""
    described = description_of(report.bibliography, reference_of(url))
    title = described.get("title") or own_title or known("title")
    date = described.get("date", known("date"))
    return Source(
        number, url, title, date, known("site"), passages, report.language, folder, described
    )
