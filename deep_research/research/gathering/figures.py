"""Shows a researcher the charts and pictures that it asks to see, as passages of their source."""

from collections.abc import Sequence
from dataclasses import replace

from deep_research.core.records import SavedPassage
from deep_research.evidence.document import Document, Picture, text_of
from deep_research.evidence.reading.pictures import placed
from deep_research.messages import Message
from deep_research.providers.files.discovery import path_of
from deep_research.research.context import Context
from deep_research.research.passage_ranking import passages_of

MOST_AT_ONCE = 5


def figures_beside(passage: SavedPassage, document: Document) -> list[Picture]:
    """Return the figures on the passage's page or next to its words.

    A page of a scan has the next pages that are still unread.
    """
    if passage.picture:
        place = (passage.page or 0, 0)
        return [f for f in document.figures if f.is_whole and (f.page or 0, f.strip) > place]
    words = f"{passage.heading}\n{passage.text}"
    return [
        figure
        for figure in document.figures
        if (figure.beside in words if figure.beside else figure.page == passage.page)
    ]


def look_at_figures(
    context: Context, document: Document, passage: SavedPassage, pages: Sequence[int]
) -> list[SavedPassage]:
    """Return what the figures on the pages, and those beside the passage, were read to say."""
    asked = [figure for figure in document.figures if figure.page in pages]
    by_key = {figure.key: figure for figure in [*asked, *figures_beside(passage, document)]}
    figures = list(by_key.values())[:MOST_AT_ONCE]
    if not figures or not context.pictures:
        return []
    assert passage.source_id
    original = path_of(document.url) if document.url.startswith("file:") else document.url
    readings, found = context.pictures.look_at(figures, original), []
    for figure in figures:
        if isinstance(reading := readings[figure.key], Message):
            context.warn(Message("figure_not_seen", title=document.title, why=reading))
        elif blocks := tuple(placed(reading, figure)):
            alone = replace(document, blocks=blocks, text=text_of(blocks))
            found += passages_of(alone, passage.source_id)
    return found
