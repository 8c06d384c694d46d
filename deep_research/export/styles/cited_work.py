"""Gathers what is known of a source into the fields that every style of references needs."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from deep_research.core.bibliography import WorkKind
from deep_research.core.records import Paper, Report
from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.text import one_line
from deep_research.export.options import ExportOptions, SourceDetails
from deep_research.export.sources import Source, page_spans

Name = Sequence[str]
"""A person has a family name and given names. A group, or an unsplit name, has only one."""

# Only the form `Smith, John A.` is surely a person, since `John Smith` looks like `World Bank`.
# The pattern does not match `Apple, Inc.`
_PERSON = re.compile(
    r"((?:[A-Za-z][a-z]{1,2} ){0,2}[A-Za-zÀ-ž'’-]+), "
    r"((?![A-Z]{3})(?:[A-ZÀ-Ž](?:\.|[a-zß-ž]*\b(?!\.))[ -]?){1,3})"
)
_STANDARD_NUMBER = re.compile(r"([A-Z][A-Z/0-9]+(?: [A-Z]{2,3})? ?[A-Z]?-?\d\S*)\s+(.+)")


@dataclass(frozen=True)
class CitedWork:
    """What is unknown is empty."""

    kind: WorkKind
    title: str
    number: str
    """A standard has this, apart from its title."""
    authors: Sequence[Name]
    date: str
    publisher: str
    site: str
    url: str
    accessed: str
    file_name: str
    """A file that nobody has given a title is known by this."""
    pages: str
    """These are the cited pages, or all of an article's."""
    volume: str
    issue: str
    doi: str
    remarks: Sequence[str]

    @property
    def year(self) -> str:
        return self.date[:4]


def cited_works(
    report: Report, sources: Sequence[Source], options: ExportOptions
) -> dict[int, CitedWork]:
    return {source.number: cited_work(report, source, options) for source in sources}


def cited_work(report: Report, source: Source, options: ExportOptions) -> CitedWork:
    described, paper = source.described, source.paper
    known = options.source_details.get(source.url, SourceDetails("", report.date))
    if not source.passages[0].text:  # It could not be read, so it has no date of access.
        known = SourceDetails("", "")
    kind = described.get("kind") or _usual_kind(source, paper)
    in_journal = paper if paper and paper["journal"] and kind == "article" else None
    numbered = _STANDARD_NUMBER.fullmatch(source.name) if kind == "standard" else None
    cited_pages = page_spans([p for p in source.passages if p.page_kind != "sheet"])
    # A journal's issue may be of a later year than the day on which the article came out.
    date = in_journal["year"] if in_journal else source.date or (paper["year"] if paper else "")
    return CitedWork(
        kind=kind,
        title=numbered[2] if numbered else source.name,
        number=numbered[1] if numbered else "",
        authors=_authors(source, known),
        date=described.get("date", date),
        publisher=described.get("publisher", in_journal["journal"] if in_journal else ""),
        site="" if "publisher" in described else source.site,
        url=source.web_address,
        accessed=known.day if source.web_address else "",
        file_name="" if "title" in described else source.file_name,
        pages=in_journal["pages"] if in_journal else ",".join(cited_pages).replace("–", "-"),
        volume=in_journal["volume"] if in_journal else "",
        issue=in_journal["issue"] if in_journal else "",
        doi=paper["doi"] if paper else "",
        remarks=source.remarks,
    )


def name_of(written: str) -> Name:
    person = _PERSON.fullmatch(written)
    return person.groups() if person else [written]


def issue_date(text: str) -> str:
    """Return a date in any usual form as YYYY, YYYY-MM or YYYY-MM-DD, or "" if the text is no date."""
    text = unicodedata.normalize("NFKC", text).strip()
    if numeric := re.fullmatch(r"([12][0-9]{3})(?:[-/.](\d\d?))?(?:[-/.](\d\d?))?年?", text):
        parts = [int(part) for part in numeric.groups() if part]
    else:
        whole = (f for f in find_figures(text) if f.kind == "date" and f.end - f.start == len(text))
        parts = [part for figure in whole if figure.parts[0] for part in figure.parts if part]
    try:
        day = datetime.date(*[*parts, 1, 1][:3]).isoformat() if parts else ""
    except ValueError:
        return ""
    return "-".join(day.split("-")[: len(parts)])


def initials(given: str) -> list[list[str]]:
    """Return the initials of each given name. `Jean-Luc A.` has J and L, and then A."""
    names = re.findall(r"[^\s.]+(?:\.?-[^\s.]+)*", given)
    letters = [[letter for letter in name if letter.isupper()] or [name[0]] for name in names]
    return [
        group
        for name, own in zip(names, letters, strict=True)
        for group in ([own] if "-" in name else [[letter] for letter in own])
    ]


def _usual_kind(source: Source, paper: Paper | None) -> WorkKind:
    if paper and paper["journal"]:
        return "article"
    host = (urlsplit(source.web_address).hostname or "").removeprefix("www.")
    if paper and host == "arxiv.org":
        return "preprint"
    return "webpage" if source.web_address else "other"


def _authors(source: Source, known: SourceDetails) -> Sequence[Name]:
    if "authors" in source.described:
        return list(map(name_of, source.described["authors"]))
    if source.paper and source.paper["authors"]:
        return source.paper["authors"]
    # A web page declares its byline. A file's properties only name whoever saved it or its template.
    names = map(one_line, re.split("[;；、]", "" if source.is_file else known.author))
    return [name_of(name) for name in names if name and "@" not in name and "://" not in name]
