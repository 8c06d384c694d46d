"""Searches the current reading of every source that a report has read."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from deep_research.core.records import SavedPassage
from deep_research.errors import ConfigError, InputError
from deep_research.providers.interfaces import Engines
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import as_saved, passages_of, starting_at
from deep_research.research.prompts import numbered, size_of
from deep_research.research.tables_at_hand import TablesAtHand
from deep_research.runs.source_index import IndexedSources, indexed_sources
from deep_research.runs.work import Work

PASSAGES_PER_PHRASE = 2
TURNS_OF_READING = 10
"""The author may read this many times as much as one turn of gathering shows."""


class SourceLookUp:
    """Looks in the user's files and all that has been read, which is indexed at the first need."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def find(self, phrases: Sequence[str]) -> list[SavedPassage]:
        """Return the best passages for each phrase."""
        if not phrases:
            return []
        most = PASSAGES_PER_PHRASE
        found = [p for phrase in phrases for p in look_in_files(self._work, phrase)[:most]]
        index, source_ids = self._indexed
        with COMPUTING:
            for phrase in phrases:
                found += as_saved(index.evidence(phrase, most), source_ids)
        return list({passage.id: passage for passage in found}.values())

    @cached_property
    def _indexed(self) -> IndexedSources:
        return indexed_sources(self._work)


def can_afford_reading(work: Work) -> bool:
    """Tell whether the step's allowance would pay for all that it may read, beside the evidence."""
    allowance = work.context.allowance
    return allowance is None or allowance >= 2 * TURNS_OF_READING * work.report.effort.evidence


def read_through(
    work: Work, starts: Sequence[SavedPassage], tables: TablesAtHand
) -> list[SavedPassage]:
    """Return what is not yet evidence in the passages' sources, as far as there is room.

    A long source is read on from the passage, and leaves the others their share. A large table is
    not read through.
    """
    evidence = {number for section in work.report.sections for number in section.evidence}
    unread = []
    for source_id, start in {p.source_id: p for p in starts if p.source_id}.items():
        with COMPUTING:
            own = passages_of(work.context.journal.source(source_id), source_id)
        unread.append([p for p in tables.thinned(starting_at(start, own)) if p.id not in evidence])
    room = TURNS_OF_READING * work.report.effort.evidence
    found: list[SavedPassage] = []
    for place, own in enumerate(sorted(unread, key=len)):
        shown = numbered(own, room // (len(unread) - place)).values()
        room -= sum(map(size_of, shown))
        found += shown
    return found


def look_in_files(work: Work, words: str) -> list[SavedPassage]:
    """Look in the user's files, which may state a fact that gathering did not think of."""
    if not work.can_read_files():  # They may have gone since, which need not stop a check.
        return []
    engine_queries = EngineQueries(work.context, Engines((work.library(),)))
    try:
        engine_queries.look_up([words])
    except (ConfigError, InputError) as error:
        work.context.warn(error.message)
        return []
    found = as_saved([*chain(*engine_queries.passages)], engine_queries.source_ids)
    return [
        p if (known := work.passages.get(p.id)) is None or not known.text else known for p in found
    ]
