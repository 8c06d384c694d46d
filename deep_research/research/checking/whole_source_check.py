"""Keeps a person's sentence from failing only because code chose the wrong passages for it."""

from collections.abc import Sequence
from dataclasses import replace

from deep_research.core.records import Claim, SavedPassage
from deep_research.evidence import Document, Passage, PassageIndex
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.text import count_tokens
from deep_research.messages import Message
from deep_research.prose import Entry
from deep_research.prose.parsing import Body
from deep_research.prose.stored import FLAGGED
from deep_research.research.checking.checker import Checker
from deep_research.research.checking.edited_text import MATCHES, is_foreign, is_short
from deep_research.research.context import Context
from deep_research.research.passage_ranking import as_saved

BLANK = 60
"""A page that only says "not found", or asks for a browser, has fewer tokens than this."""


class WholeSourceCheck:
    """Looks through the whole of its sources for a sentence that its best matches failed."""

    def __init__(self, context: Context, checker: Checker) -> None:
        self._context, self._checker = context, checker
        self._sources: dict[str, tuple[PassageIndex, bool]] = {}
        self.found: dict[int, SavedPassage] = {}

    def check(self, body: Body) -> None:
        checker = self._checker
        pending = [entry for entry in body.entries if entry.claim and entry.claim.is_pending]
        checker.check(body)
        for entry, words in checker.to_find.items():
            cited = entry.cited
            if entry.claim and entry.claim.verdict in FLAGGED:
                for cell in entry.cells:
                    cell[:] = [
                        a._replace(ids=self._wider(a.ids, words)) if a.ids else a for a in cell
                    ]
            if entry.cited != cited:
                entry.claim = Claim.pending(entry.text, entry.cited)
        replace(checker, passages={**checker.passages, **self.found}).check(body)
        self.found |= checker.results
        for entry in pending:
            claim = entry.claim
            if claim and claim.reason and claim.reason.id == "claim_table_gives":
                continue  # A query has looked at all of the table.
            if claim and claim.verdict == "unsupported" and (why := self._excuse(entry, claim)):
                entry.claim = replace(claim, verdict="unchecked", reason=why)

    def _wider(self, ids: tuple[int, ...], words: str) -> tuple[int, ...]:
        found: list[SavedPassage] = []
        for source_id, known in self._read(ids).items():
            best = [passage for passage, _ in self._source(source_id)[0].search(words, MATCHES)]
            found += (
                replace(p, cited_as=known.cited_as) for p in as_saved(best, {known.url: source_id})
            )
        self.found |= {passage.id: passage for passage in found}
        return tuple(dict.fromkeys([*ids, *(passage.id for passage in found)]))

    def _excuse(self, entry: Entry, claim: Claim) -> Message | None:
        """Return why a source may state the sentence where nobody could look."""
        absent = self._checker.to_find.get(entry)
        for source_id, known in self._read(entry.cited).items():
            index, partly_read = self._source(source_id)
            source, words = index.passages, absent or entry.text
            if known.url.startswith("http") and _is_blank(source, f"{entry.text} {absent or ''}"):
                self._context.warn(why := Message("claim_source_blank", url=known.url))
                return why
            # Figures are found in any script.
            blind = is_foreign(words, source) and not missing_figures(entry.text, [])
            if (absent and partly_read) or (blind and not is_short(source)):
                name = known.title or known.url
                return Message("claim_source_unsearched", name=name, why=claim.reason or "")
        return None

    def _read(self, ids: Sequence[int]) -> dict[str, SavedPassage]:
        """Return one passage of each source, by the source's id."""
        return {p.source_id: p for p in map(self._checker.passages.get, ids) if p and p.source_id}

    def _source(self, source_id: str) -> tuple[PassageIndex, bool]:
        """Return the source's index, and whether part of the source could not be read."""
        if source_id not in self._sources:
            document = self._context.journal.source(source_id)
            self._sources[source_id] = PassageIndex([document]), bool(document.unread)
        return self._sources[source_id]


def _is_blank(page: Sequence[Passage], words: str) -> bool:
    """Tell whether the page has next to no text, and none that the words could be about."""
    text = " ".join(passage.text for passage in page[:BLANK])
    if count_tokens(text) >= BLANK or (is_foreign(words, page) and any(map(str.isdigit, text))):
        return False
    return not PassageIndex([Document("", "", text)]).search(words, 1)
