"""What is special about reports that the first release made, and that no migration can mend.

Schema 1 saved a report's passages, but not the documents that they came from.
"""

from collections.abc import Collection, Iterable, Mapping

from deep_research.core.records import SavedPassage
from deep_research.evidence import Document
from deep_research.research.context import Journal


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
