"""Writes the list of references, as numbered links or in a style."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from deep_research.core.records import Report
from deep_research.export.options import APA, GB_T_2025, ExportOptions
from deep_research.export.sources import Source
from deep_research.export.styles import apa, gb_t
from deep_research.export.styles.cited_work import CitedWork, cited_works


@dataclass(frozen=True)
class ReferenceEntry:
    """An entry is shown as `lead`, `name` (the link) and `tail`, then the rest in smaller type."""

    number: int
    name: str
    link: str
    details: Sequence[str] = ()
    address: str = ""
    lead: str = ""
    tail: str = ""
    lead_parts: Sequence[str] = ()
    """If some of `lead` is in italics, this is what stands before them, in them and after them."""
    numbered: bool = True
    """An entry that is cited by its author and year shows no number."""

    def on_one_line(self, between: str) -> str:
        parts = [f"{self.lead}{self.name}{self.tail}", *self.details, self.address]
        return between.join(filter(None, parts))


def references_of(
    report: Report, sources: Sequence[Source], options: ExportOptions
) -> list[ReferenceEntry]:
    """Return the entries in the order of their numbers."""
    if not options.style:
        return [_linked(source, options.clean) for source in sources]
    works = cited_works(report, sources, options)
    if options.style == APA:
        years = apa.years_in_order(works)
        return [_by_apa(number, work, years[number]) for number, work in works.items()]
    edition = gb_t.OF_2025 if options.style == GB_T_2025 else gb_t.OF_2015
    return [_by_gb_t(number, work, edition) for number, work in works.items()]


def _linked(source: Source, clean: bool) -> ReferenceEntry:
    link, details = source.link, source.details
    if clean and source.file_name:
        link = ""
        if "title" in source.described:
            details = [detail for detail in details if detail != source.file_name]
    return ReferenceEntry(source.number, source.name, link, details, source.address)


def _by_gb_t(number: int, work: CitedWork, edition: gb_t.Edition) -> ReferenceEntry:
    lead = gb_t.before_address(work, edition) + (" " if work.url else "")
    tail = gb_t.after_address(work, edition)
    return ReferenceEntry(number, work.url, work.url, lead=lead, tail=tail)


def _by_apa(number: int, work: CitedWork, year: str) -> ReferenceEntry:
    link = f"https://doi.org/{quote(work.doi, safe='/:;()')}" if work.doi else work.url
    before, italic, after = apa.before_address(work, year)
    parts = (before, italic, after + (" " if link else ""))
    return ReferenceEntry(number, link, link, lead="".join(parts), lead_parts=parts)
