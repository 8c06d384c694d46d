"""Shows a researcher the charts and pictures that it asks to see, as passages of their source."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from deep_research.core.records import SavedPassage
from deep_research.evidence.document import Document, Picture, text_of
from deep_research.evidence.reading.pictures import placed
from deep_research.messages import Message
from deep_research.research.context import Context
from deep_research.research.passage_ranking import passages_of

MOST_AT_ONCE = 5


def figures_beside(passage: SavedPassage, document: Document) -> list[Picture]:
    """Return the figures on the passage's page or after its words.

    A page of a scan has the next pages that are still unread.
    """
    if passage.picture:
        place = (passage.page or 0, 0)
        return [f for f in document.figures if f.is_whole and (f.page or 0, f.strip) > place]
    return [
        figure
        for figure in document.figures
        if (figure.beside in passage.text if figure.address else figure.page == passage.page)
    ]


def look_at_figures(
    context: Context, document: Document, passage: SavedPassage, pages: Sequence[int]
) -> list[SavedPassage]:
    """Return what the figures on the pages, and those beside the passage, were read to say."""
    address = urlsplit(document.url)
    is_file = address.scheme == "file"
    asked = [figure for figure in document.figures if figure.page in pages]
    figures = list(dict.fromkeys([*asked, *figures_beside(passage, document)]))[:MOST_AT_ONCE]
    if not figures or not context.pictures:
        return []
    assert passage.source_id
    original = Path(url2pathname(address.path)) if is_file else document.url
    readings, found = context.pictures.look_at(figures, original), []
    for figure in figures:
        if isinstance(reading := readings[figure.key], Message):
            context.warn(Message("figure_not_seen", title=document.title, why=reading))
        elif blocks := tuple(placed(reading, figure)):
            alone = replace(document, blocks=blocks, text=text_of(blocks))
            found += passages_of(alone, passage.source_id)
    return found
