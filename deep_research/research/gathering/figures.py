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
    assert passage.source_id
    return _passages_in(context, document, passage.source_id, list(by_key.values())[:MOST_AT_ONCE])


def look_at_successor(
    context: Context, passage: SavedPassage, then: Document, now: Document, source_id: str
) -> list[SavedPassage]:
    """Return what the figure says that has taken the place of the passage's own, if one has."""
    places = [figure for figure in then.figures if figure.key == passage.picture]
    known = {figure.key for figure in then.figures}
    new = [figure for figure in now.figures if figure.key not in known]
    if not places or not new:
        return []

    def distance(figure: Picture) -> tuple[bool, int]:
        has_moved = all(figure.beside != place.beside for place in places)
        return has_moved, abs((figure.page or 0) - (passage.page or 0))

    least = min(map(distance, new))
    nearest = {figure.key: figure for figure in new if distance(figure) == least}
    return _passages_in(context, now, source_id, list(nearest.values())[:MOST_AT_ONCE])


def _passages_in(
    context: Context, document: Document, source_id: str, figures: Sequence[Picture]
) -> list[SavedPassage]:
    if not figures or not context.pictures:
        return []
    original = path_of(document.url) if document.url.startswith("file:") else document.url
    readings, found = context.pictures.look_at(figures, original), []
    for figure in figures:
        if isinstance(reading := readings[figure.key], Message):
            context.warn(Message("figure_not_seen", title=document.title, why=reading))
        elif blocks := tuple(placed(reading, figure)):
            alone = replace(document, blocks=blocks, text=text_of(blocks))
            found += passages_of(alone, source_id)
    return found
