"""Reads sources again, and tells what is new in them from what the report has seen."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from deep_research.core.hashing import key_of
from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.errors import UnreadableError
from deep_research.evidence import Document, PassageIndex
from deep_research.evidence.addresses import page_identity
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.claims.sentence_spans import spans_of
from deep_research.evidence.passages import split_passages
from deep_research.messages import Message
from deep_research.prose.marks import Mark, replace_marks
from deep_research.providers.interfaces import PageReader, SearchResult
from deep_research.research.context import Context
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.passage_search import PassageSearch, Ranking, Wanted
from deep_research.research.gathering.web_sources import WebSources
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import as_saved
from deep_research.sources import Readers, kind_of_source

GONE = (
    Message("unreadable_gone"),
    Message("unreadable_status", status=404),
    Message("unreadable_status", status=410),
)
"""These failures mean that a source no longer exists. Any other may pass."""
SOURCE_GONE, PASSAGE_GONE = Message("claim_source_gone"), Message("claim_passage_gone")
GROUNDLESS = (SOURCE_GONE, PASSAGE_GONE)
SUCCESSORS = 2
TEASER = 2000
"""No page with more characters than this is taken for what a paywall or a script leaves of one."""
_SIGN = re.compile(r"[-−]?\d+(?:[.,]\d+)*|[^\W_]|[%$€£¥<>≤≥]")
Moves = Mapping[int, Sequence[int]]
"""Each passage that is gone or altered is mapped to those that now stand in its place.

One that had gone and is back stands in its own.
"""


class KnownText:
    """Holds texts without their layout, in which an engine's copy of a page differs from ours."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._signs = "".join(map(_signs, texts))

    @staticmethod
    def by(*documents: Document) -> "KnownText":
        # A passage of a table has a form of its own, and sentences may be cut anywhere.
        passages = (passage.text for d in documents for passage in split_passages(d))
        return KnownText([*(document.text for document in documents), *passages])

    def lacks(self, text: str) -> list[str]:
        """Return the text's sentences and rows that are not among the known texts."""
        return [part for part in _parts(text) if _signs(part) not in self._signs]


def _parts(text: str) -> list[str]:
    return [text[start:end] for start, end in spans_of(text)]


def _signs(text: str) -> str:
    return f" {' '.join(_SIGN.findall(text.casefold()))} "


class SourceToday:
    """Compares a source as it is now with passages that it had."""

    def __init__(self, document: Document, source_id: str) -> None:
        self._document, self._ids = document, {document.url: source_id}
        with COMPUTING:
            self._said, self._index = KnownText.by(document), PassageIndex([document])

    def successors(self, passages: Iterable[SavedPassage]) -> dict[int, list[SavedPassage]]:
        """Return the nearest passages, if any, for each that the source no longer has."""
        return {
            passage.id: as_saved(self._index.evidence(passage.text, SUCCESSORS), self._ids)
            for passage in passages
            if self._said.lacks(passage.text)
        }

    def bears_out(self, claim: Claim, passage: SavedPassage) -> bool:
        """Tell whether the source still has the part of the passage that the claim rests on."""
        text = passage.text
        if claim.quotes or claim.verdict == "analysis":
            ground = [text[start:end] for n, start, end in claim.quotes if n == passage.id]
        else:
            ground = [claim.sentence if claim.sentence in text else text]
        # The checker may have pointed beside a figure.
        before, now = (missing_figures(claim.sentence, [t]) for t in (text, self._left_of(text)))
        return before == now and not any(map(self._said.lacks, ground))

    def is_teaser_of(self, whole: str, passages: Iterable[SavedPassage]) -> bool:
        """Tell whether only a teaser is left. Length alone can't, as a copy may be mostly menus."""
        used = "\n".join(passage.text for passage in passages)
        shrunk = len(self._document.text) < min(len(whole or used) / 2, TEASER)
        return shrunk and len(self._left_of(used)) < len(used) / 2

    def _left_of(self, text: str) -> str:
        lacking = self._said.lacks(text)
        return "\n".join(part for part in _parts(text) if part not in lacking)


def with_moved_citations(section: Section, moves: Moves, vanished: Collection[int] = ()) -> Section:
    """Move a section's citations, and make their claims pending. `vanished` passages lost their source.

    A claim with nothing left to cite keeps its citation, so that the reader sees what it rested on.
    """

    def now(ids: Sequence[int]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(new for old in ids for new in moves.get(old, [old])))

    def judged(claim: Claim) -> Claim:
        if moves.keys().isdisjoint(claim.passage_ids):
            return claim
        if ids := now(claim.passage_ids):
            return Claim.pending(claim.sentence, ids)
        if all(number in vanished for number in claim.passage_ids):
            return Claim(claim.sentence, claim.passage_ids, "unchecked", SOURCE_GONE)
        return Claim(claim.sentence, claim.passage_ids, "unsupported", PASSAGE_GONE)

    def moved(mark: Mark) -> str:
        if not mark.passage_ids or not now(section.claims[mark.claim].passage_ids):
            return str(mark)
        return str(Mark(mark.claim, ids)) if (ids := now(mark.passage_ids)) else ""

    text, claims = replace_marks(section.text or "", moved), tuple(map(judged, section.claims))
    cited = [number for claim in claims if claim.is_pending for number in claim.passage_ids]
    return replace(section, text=text, claims=claims, evidence=now([*cited, *section.evidence]))


def read_again(context: Context, readers: Readers, known: SearchResult) -> str | Message:
    """Return the id of a source as it is today, or the reason that it can't be read."""
    journal, kind = context.journal, kind_of_source(known.url)
    key = key_of("read again", page_identity(known.url))
    if journal.get(key) is None:
        journal.before_call()
        try:
            document = kind.read(known, readers)
        except UnreadableError as error:
            journal.put(key, error.message.to_json())
        else:
            address = kind.address(document)
            journal.put(key, journal.keep_sources({address: document}, again=True)[address])
    outcome = journal.get(key)
    return outcome if isinstance(outcome, str) else Message.from_json(outcome)


class FreshWebSources(WebSources):
    """Reads each page as it is today. `read` has what this run has found of some already, by URL."""

    def __init__(
        self, context: Context, reader: PageReader, read: Mapping[str, str | Message]
    ) -> None:
        super().__init__(context, reader)
        self._read_already = {page_identity(url): found for url, found in read.items()}

    def _read_once(self, result: SearchResult, address: str) -> str | Message:
        found = self._read_already.get(address) or read_again(
            self._context, Readers(self._reader), result
        )
        if isinstance(found, str) or found in GONE:
            return found
        return self._context.journal.find_sources([address]).get(address, found)


class NewPassageSearch(PassageSearch):
    """Shows the model only what is new to the report, and gives the writer only what it keeps.

    The `altered` passages stand where the section's own did. They go first, as no query may find them.
    """

    def __init__(
        self,
        context: Context,
        engine_queries: EngineQueries,
        web_sources: WebSources | None,
        unread: Callable[[SavedPassage], list[str]],
        since: str,
        altered: Ranking,
    ) -> None:
        super().__init__(context, engine_queries, web_sources)
        self.since = since
        self._unread = cache(unread)
        self._altered = altered

    def best_found(self, refused: Collection[str]) -> Ranking:
        return []

    def new_in(self, passage: SavedPassage) -> Sequence[str]:
        parts = self._unread(passage)
        return parts if len(parts) < len(_parts(passage.text)) else ()

    def _rank(self, wanted: Wanted) -> list[Ranking]:
        return [self._altered, *super()._rank(wanted)]

    def _is_worth_showing(self, passage: SavedPassage) -> bool:
        return bool(self._unread(passage))
