"""Applies the editor's edits to a report's sentences, as far as they pass their checks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from deep_research.core.records import Claim, Section
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.terms import GAP, tokens
from deep_research.prose import Entry
from deep_research.prose.antecedents import antecedents
from deep_research.prose.model_reply import repaired, without_empty
from deep_research.prose.parsing import Body
from deep_research.prose.scope import labels_of
from deep_research.prose.stored import FLAGGED, StoredText
from deep_research.prose.structure import Paragraph, walk
from deep_research.research.checking.checker import Checker
from deep_research.research.writing.quoting import Numbering

SAME_FACT = 0.6
"""A sentence is repeated by one that has all its figures, and at least this share of its words."""
_NEGATION = re.compile(r"(?i)\b(?:no|not|never|none|cannot|without)\b|n['’]t\b|[不没沒未无無]")
_LIST_MARKER = re.compile(r"(?:[-*]|\d+\.) ")


@dataclass(frozen=True, eq=False)
class Sentence:
    """This is a sentence, list item or table row, with its claim as the editor was shown it."""

    section: Section
    entry: Entry
    claim: Claim


@dataclass(frozen=True, eq=False)
class NewText:
    """The text replaces the sentence or, if it is an addition, follows its paragraph or row."""

    sentence: Sentence
    text: str
    is_addition: bool = False


@dataclass(frozen=True, eq=False)
class Applied:
    """A new text stands in `entry`, of which `before` is a copy from before the edit."""

    new: NewText
    entry: Entry
    before: Entry


def apply_texts(
    body: Body, texts: Sequence[NewText], checker: Checker, numbering: Numbering, language: str
) -> list[Applied]:
    """Check the new texts of one section, put in those that pass, and return them."""
    places: dict[Entry, NewText] = {}
    offers: dict[Entry, Entry] = {}
    for new in texts:
        old = new.sentence.entry
        if new.is_addition and _last_beside(old, body).ends_with_colon:
            continue  # It would come between a list and the words that lead to it.
        place = _empty_beside(old) if new.is_addition else old
        offer = repaired(place, new.text, numbering, language)
        if offer.text.strip(" |"):
            places[place], offers[place] = new, offer
    anchors = {place: _last_beside(new.sentence.entry, body) for place, new in places.items()}
    entries = body.entries
    for place, new in reversed(places.items()):
        if new.is_addition:
            entries.insert(entries.index(anchors[place]) + 1, place)
    before = {place: replace(place) for place in places}
    accepted = set(checker.replace_sound(entries, offers))
    # They go in last first, so that several after one sentence keep their order.
    for place, new in reversed(places.items()):
        if new.is_addition and place in accepted:
            body.insert_after(anchors[place], place, bool(_LIST_MARKER.match(new.text)))
    return [Applied(new, e, before[e]) for e, new in places.items() if e in accepted]


def settle(
    body: Body, old: Section, applied: Sequence[Applied], checker: Checker
) -> tuple[Section, list[Applied]]:
    """Return the edited section, and the edits that were undone because what they head then failed.

    A caption can be judged only in the finished text, where it is known which rows stand under it.
    """
    undone: list[Applied] = []
    while True:
        body.blocks = without_empty(body.blocks)
        text, claims = checker.settled(body, old)
        labels = _labels_of_new_failures(body, StoredText(text, claims))
        # A lead's new wording has already passed together with all that it leads.
        leads = {entry.lead for entry in body.entries}
        faulty = [
            edit
            for edit in applied
            if edit not in undone and edit.entry not in leads and edit.entry.text in labels
        ]
        if not faulty:
            return replace(old, text=text, claims=claims), undone
        for edit in faulty:
            edit.entry.cells = [] if edit.new.is_addition else edit.before.cells
            edit.entry.claim, edit.entry.spaced = edit.before.claim, edit.before.spaced
        undone += faulty


def _labels_of_new_failures(body: Body, checked: Body) -> set[str]:
    """Return the words that stand, or stood, over or before the entries that fail only in `checked`."""

    def failed(text: Body) -> set[str]:
        return {e.text for e in text.entries if e.claim and e.claim.verdict in FLAGGED}

    new = failed(checked) - failed(body)
    entries = [entry for entry in (*body.entries, *checked.entries) if entry.text in new]
    spoken_of = antecedents(checked)
    labels = {label.text for entry in entries for label in (*entry.scope, entry.lead) if label}
    return labels.union(*(spoken_of.get(entry, ()) for entry in entries))


def remove(sentence: Sentence, bodies: Mapping[int, Body]) -> bool:
    """Remove the sentence unless the report would lose a fact, and tell whether it was removed."""
    entry = sentence.entry
    beside = [e for e in bodies[sentence.section.id].entries if e.claim and e is not entry]
    leads_others = any(entry in (other.lead, *labels_of(other)) for other in beside)
    if not beside or (leads_others and sentence.claim.verdict != "unsupported"):
        return False
    others = (other for body in bodies.values() for other in body.entries if other is not entry)
    is_fact = sentence.claim.verdict in ("supported", "unchecked")
    if is_fact and not any(_repeats(other, entry) for other in others):
        return False
    entry.cells = []
    return True


def _last_beside(entry: Entry, body: Body) -> Entry:
    """Return the last sentence of the entry's paragraph. A row stands for itself.

    An addition goes after that one, or it could change what the next sentence's "this" refers to.
    """
    paragraphs = (block for block in walk(body.blocks) if isinstance(block, Paragraph))
    return next((block.entries[-1] for block in paragraphs if entry in block.entries), entry)


def _empty_beside(entry: Entry) -> Entry:
    """Return the place of a new sentence or row, which cites nothing but what it says itself."""
    return Entry([[] for _ in entry.cells], entry.header, scope=entry.scope)


def _repeats(other: Entry, entry: Entry) -> bool:
    """Tell whether the other sentence is a supported statement of the same fact."""
    if not (other.claim and entry.claim and other.claim.verdict == "supported"):
        return False
    said = f"{other.header.text if other.header else ''} {other.text}"
    if missing_figures(entry.text, [said]):
        return False
    if bool(_NEGATION.search(entry.text)) != bool(_NEGATION.search(other.text)):
        return False
    if entry.claim.quotes and set(entry.claim.quotes) <= set(other.claim.quotes):
        return True
    words = set(tokens(entry.text)) - {GAP}
    return len(words.intersection(tokens(said))) >= SAME_FACT * len(words)
