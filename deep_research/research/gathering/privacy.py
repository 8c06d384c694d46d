"""Keeps private words out of web searches.

A web query may be shaped only by what the user typed and by public pages. So the researcher who
writes those queries is given a copy of the report from which all else has been taken out.
"""

from collections.abc import Iterable
from dataclasses import replace

from deep_research.core.records import Report, SavedPassage, Section
from deep_research.evidence.addresses import page_identity
from deep_research.evidence.text import one_line, shorten
from deep_research.sources import kind_of_source


def is_private(report: Report, passages: Iterable[SavedPassage]) -> bool:
    """Tell whether a model may have seen private text for the report, whose `passages` these are."""
    if report.borrows_private or report.intranet_pages:
        return True
    if report.chosen.searches_private_sources or any(
        s.public_brief is not None for s in report.sections
    ):
        return True
    # A passage of an older reading has lost its text, but a reference that was never read has no title.
    return any((p.text or p.title) and kind_of_source(p.url).is_private for p in passages)


def is_intranet_page(report: Report, url: str) -> bool:
    return bool(report.intranet_pages) and page_identity(url) in report.intranet_pages


def is_private_source(report: Report, url: str) -> bool:
    return kind_of_source(url).is_private or is_intranet_page(report, url)


def is_public(report: Report, passage: SavedPassage) -> bool:
    """Tell whether a passage has only public words.

    A result may not, even of a public table: its query can come from a model that saw private text.
    """
    return not passage.result and not is_private_source(report, passage.url)


def public_report(report: Report) -> Report:
    """Return the report without anything that a model wrote after it saw private text."""
    sections = [public_section(report, section) for section in report.sections]
    sources = tuple(url for url in report.sources if not is_intranet_page(report, url))
    report = replace(report, title=_topic_as_title(report), sources=sources)
    return replace(report, questions=(), sections=tuple(sections), runs=(), steps=())


def intranet_report(report: Report) -> Report:
    """Return the report with only those given addresses that `public_report` leaves out."""
    return replace(report, sources=tuple(u for u in report.sources if is_intranet_page(report, u)))


def public_section(report: Report, section: Section, aim: str = "") -> Section:
    """Return what a web researcher may know of a section. `aim` is the user's request for it."""
    title, description = section.title, section.description
    if section.public_brief is not None:
        title, description = section.public_brief or _topic_as_title(report), ""
    description = f"{typed_part(report, aim)} {description}".strip()
    return Section(section.id, title, description, section.research)


def with_public_brief(report: Report, new: Section) -> Section:
    """Give a new section a brief if it was named after one of the report's gaps or suggestions."""
    words = f"{new.title} {new.description}".strip()
    typed = typed_part(report, words)
    return new if typed == words else replace(new, public_brief=typed)


def typed_part(report: Report, words: str) -> str:
    """Take the report's gaps and suggestions out of a request. One click can put them there."""
    for written in sorted(_written_by_a_model(report), key=len, reverse=True):
        words = words.replace(written, "")
    return words.strip()


def _written_by_a_model(report: Report) -> list[str]:
    return [words for s in report.sections for words in (*s.gaps, s.suggestion) if words]


def _topic_as_title(report: Report) -> str:
    return shorten(one_line(report.topic), 60)
