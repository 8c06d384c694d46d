"""Handles what is special about reports that the first release made, and no migration can mend.

Schema 1 saved a report's passages, but not the documents that they came from. That release also
wrote a report's Markdown file in another form and kept no ledger of it, and the user may have
changed that file since.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from deep_research.core.records import Report, SavedPassage, Section
from deep_research.evidence import Document
from deep_research.export.folder import Folder
from deep_research.export.hand_edits import EarlierRendering
from deep_research.export.labels import Labels, labels_for
from deep_research.export.markdown import citation_writer, compose_markdown, render_markdown
from deep_research.export.sources import Source, number_sources
from deep_research.prose.marks import Mark, replace_marks
from deep_research.research.context import Journal
from deep_research.store import ReportTransaction

_STAMP = ".revision"
"""This file is all that the first release kept beside a report's Markdown file."""


def stand_in_documents(passages: Iterable[SavedPassage], stored: Collection[str]) -> list[Document]:
    """Make a document of the passages of each source whose URL is not among the `stored`."""
    by_url: dict[str, list[SavedPassage]] = {}
    for passage in passages:
        if not passage.source_id and passage.url not in stored:
            by_url.setdefault(passage.url, []).append(passage)
    documents = []
    for url, own in by_url.items():
        # Each goes under a heading, so that no two are joined as though one followed the other.
        text = "\n\n".join(f"# {p.heading or p.title or '…'}\n\n{p.text}" for p in own)
        documents.append(Document(url, own[0].title, text, own[0].date, own[0].site))
    return documents


def presumed_unchanged(
    journal: Journal, read_now: Mapping[str, str], urls: Collection[str], report_date: str
) -> dict[str, str]:
    """Return the ids of today's readings that stand for the unsaved ones, by URL.

    The whole of such a source was read, so none of it is new unless the source is dated later
    than the report. `urls` are those that have no stored reading, and still have every passage.
    """
    return {
        url: source_id
        for url, source_id in read_now.items()
        if url in urls and journal.source(source_id).date[:10] <= report_date
    }


def adopt_file(folder: Folder, transaction: ReportTransaction) -> None:
    """Enter the first release's Markdown file in the folder's ledger, if the folder has one.

    From then on, the ledger tells whether the user has changed that file.
    """
    # That a ledger exists proves nothing, since an export in another format may have begun it.
    if not (folder.path / _STAMP).exists() or folder.has_record(".md"):
        return
    report, passages = transaction.at_version(1), transaction.passages()
    new, old = render_markdown(report, passages), rendering(report, passages).file
    folder.record(report.title, ".md", new.encode(), old.encode(), 1)


def rendering(report: Report, passages: Mapping[int, SavedPassage]) -> EarlierRendering:
    """Return the Markdown that the first release would have written for a report.

    It had no legend, listed files of one name alike, and wrote all Chinese labels in Simplified.
    """
    sources, labels = number_sources(report, passages), labels_for(report.language)
    sections = {section.id: _section_text(section, sources, labels) for section in report.sections}
    simplified = replace(report, language=report.language.removesuffix("-TW"))
    listed = [replace(source, folder="") for source in number_sources(simplified, passages)]
    return EarlierRendering(compose_markdown(simplified, listed, _section_text, notes=[]), sections)


def _section_text(section: Section, sources: Sequence[Source], labels: Labels) -> str:
    """Write a section's text with no pages in its citations, and a flag at each end mark.

    Schema 1 gave an end mark only to a claim that failed its check.
    """
    cite = citation_writer(sources, labels)
    flag = f"{labels.space}[{labels.flags['unsupported']}]"

    def show(mark: Mark) -> str:
        return cite(mark.passage_ids, None) if mark.passage_ids else flag

    return replace_marks(section.text or "", show).strip()
