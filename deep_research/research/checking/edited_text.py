"""Turns a user's text into a section whose changed sentences await their check."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.evidence import Passage, Verdict, check_claim
from deep_research.evidence.claims import objection
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.evidence.text import WIDE, count_tokens
from deep_research.messages import Message
from deep_research.prose import Entry
from deep_research.prose.atoms import characters
from deep_research.prose.parsing import Body
from deep_research.prose.stored import StoredText
from deep_research.prose.user_text import TypedText
from deep_research.research.checking.unchanged_sentences import reopen, reopen_outdated
from deep_research.research.checking.verdicts import cited_by, texts_of
from deep_research.research.context import Context

MATCHES = 3
"""A new citation of a source is checked against this many of its passages."""
SHORT_SOURCE, MOST_SCANNED = 3000, 400
"""A short source has at most this many tokens, and at most this many passages are scanned."""
Evidence = dict[int, list[SavedPassage]]
"""A sentence's passages are keyed by reference number."""


def typed_section(
    context: Context, before: Section, text: str, sources: Mapping[int, Sequence[SavedPassage]]
) -> Body:
    """Parse a user's text, and give a pending claim to each sentence that needs a check.

    `sources` has all the passages of each reference number.
    """
    matcher = CitationMatcher(
        {n: sorted(own, key=lambda p: p.id) for n, own in sources.items()}, before
    )
    paged = [number for number, passages in sources.items() if any(p.page for p in passages)]
    typed = TypedText(text, before, matcher.numbers, paged)
    for entry in typed.changed:
        sentence = f"{entry.header.text if entry.header else ''} {entry.text}".strip()
        found = matcher.evidence(sentence, entry.cited, typed.cited_before(entry))
        typed.cite(entry, {number: [p.id for p in found[number]] for number in found})
    changed = set(typed.changed)
    for entry in typed.entries:
        if unknown := tuple(f"[{number}]" for number in sorted({*typed.unknown.get(entry, ())})):
            context.warn(reason := Message("edit_cites_no_source", numbers=unknown))
            entry.claim = Claim(entry.text, entry.cited, "unsupported", reason)
        elif entry in changed or (entry.claim and entry.claim.verdict == "unchecked"):
            entry.claim = Claim.pending(entry.text, cited_by(entry))
    # What leads what depends on the citations, which were still plain text when `typed` was parsed.
    body = StoredText(*typed.stored())
    reopen_outdated(body, StoredText(before.text or "", before.claims))
    return body


def put_under_title(body: Body, title: str, is_new: bool) -> None:
    """Have the sentences read under their section's title, and all checked again if it is new."""
    heading = Entry([characters(title)], is_heading=True)
    for entry in body.entries:
        entry.scope = (heading, *entry.scope)
        if is_new:
            reopen(entry)


class CitationMatcher:
    """Finds the passages that a citation of a whole source stands for, indexing only when needed."""

    def __init__(self, sources: Mapping[int, Sequence[SavedPassage]], before: Section) -> None:
        self._sources = sources
        self._passages = {p.id: p for passages in sources.values() for p in passages}
        self._cited = {n for claim in before.claims for n in claim.passage_ids}
        self._indexes: dict[int, SavedPassageIndex] = {}
        self.numbers = {p.id: number for number, passages in sources.items() for p in passages}

    def evidence(self, sentence: str, numbers: Sequence[int], earlier: Sequence[int]) -> Evidence:
        """Return what the sentence cited before, unless only other passages have its figures."""
        own = {
            number: self._copied_from(sentence, number)
            or [self._passages[n] for n in earlier if self.numbers.get(n) == number]
            or self._best(sentence, number)
            for number in numbers
        }
        if not _lacks(sentence, own):
            return own
        wider = {n: list(dict.fromkeys(own[n] + self._best(sentence, n))) for n in numbers}
        return own if _lacks(sentence, wider) else wider

    def _copied_from(self, sentence: str, number: int) -> list[SavedPassage]:
        """Find the passage that has the very sentence, which ranking by words may miss."""
        holders = (p for p in self._sources[number] if sentence in p.text)
        return [p for p in holders if check_claim(sentence, texts_of([p])) == Verdict.supported][:1]

    def _best(self, sentence: str, number: int) -> list[SavedPassage]:
        source = self._sources[number]
        if number not in self._indexes:
            self._indexes[number] = SavedPassageIndex(source)
        best = self._indexes[number].search(sentence, MATCHES)
        enough = [p for p in best if check_claim(sentence, texts_of([p])) == Verdict.supported]
        if not enough:
            best = list(dict.fromkeys([*best, *_unranked(sentence, source, best)]))
        # A sentence in another language may share no word with its source.
        return enough[:1] or best or sorted(source, key=lambda p: p.id not in self._cited)[:MATCHES]


def is_foreign(words: str, source: Sequence[Passage | SavedPassage]) -> bool:
    """Tell whether the source is in another script, so that the words can find nothing in it."""
    texts = (words, "".join(passage.text for passage in source[:5]))
    return len({len(WIDE.findall(text)) * 8 > len(text) for text in texts}) > 1


def is_short(source: Sequence[Passage | SavedPassage]) -> bool:
    return all(size <= SHORT_SOURCE for size in accumulate(count_tokens(p.text) for p in source))


def _unranked(
    sentence: str, source: Sequence[SavedPassage], best: Sequence[SavedPassage]
) -> Sequence[SavedPassage]:
    """Return all of a short source in another script, or the passages with figures that `best` lack."""
    if is_foreign(sentence, source) and is_short(source):
        return source
    if not (missing := missing_figures(sentence, texts_of(best))):
        return []
    lacking = {p: missing_figures(sentence, [p.text]) for p in source[:MOST_SCANNED]}
    holders = (p for p in lacking if any(figure not in lacking[p] for figure in missing))
    return sorted(holders, key=lambda passage: len(lacking[passage]))[:MATCHES]


def _lacks(sentence: str, evidence: Evidence) -> bool:
    return bool(objection(sentence, texts_of([p for found in evidence.values() for p in found])))
