"""Tells which part of a sentence or row its citations vouch for, by where they stand.

A sentence may cite a fact and then go on to the author's own conclusion. A row cites in the cell
that its source supports, beside cells of the author's own.
"""

import re
from collections.abc import Sequence

from deep_research.evidence.claims.figures import Figure, find_figures, has_figure
from deep_research.evidence.currencies import CURRENCY
from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.text import count_tokens
from deep_research.prose import Entry
from deep_research.prose.atoms import plain

UNCONFIRMED = "†"
LONGEST_ATTRIBUTION = 6
"""Words such as "According to the port" have at most this many tokens."""
LONGEST_HEDGE = 3
LONGEST_LABEL = 12
"""A first cell with more tokens than this is a statement, and no mere name of its row."""


def cited_spans(entry: Entry) -> list[tuple[int, int]]:
    """Return the spans of the entry's text that lead up to a citation in their cell."""
    spans, start = [], 0
    for cell in entry.cells:
        if places := [place for place, atom in enumerate(cell) if atom.ids]:
            if not _has_words(plain(cell)):  # A column of sources cites for the whole row.
                return [(0, len(entry.text))]
            # A citation that opens a sentence, as in "[1] found that", is about what follows.
            before = plain(cell[: places[-1]])
            spans.append((start, start + len(before if _has_words(before) else plain(cell))))
        start += len(plain(cell)) + len(" | ")
    return spans


def is_cited(figure: Figure, entry: Entry) -> bool:
    """Tell whether a reader would take the figure to come from the entry's sources."""
    spans = cited_spans(entry)
    if (spans and not entry.header and _only_attributes(entry, spans[0][1])) or (
        _lead_vouches(entry) and not entry.cited
    ):
        spans = [(0, len(entry.text))]
    elif _is_the_value_of_a_cited_label(figure, entry, spans):
        spans = [(figure.start, len(entry.text))]
    for start, end in spans:
        if start <= figure.start < end:
            # A dagger further on belongs to another statement.
            rest = entry.text[figure.end : end + len(f".{UNCONFIRMED}")].partition(" | ")[0]
            return UNCONFIRMED not in rest and not _is_in_a_command(figure, entry)
    return False


def displaces_a_cited_value(figure: Figure, entry: Entry, cited: Sequence[str]) -> bool:
    """Tell whether a row's uncited value stands where the row's source has another.

    That is an amount in the same unit, beside the name of the row or the column, which the row
    leaves out. A row that sets a target against the source's amount states both.
    """
    if not (entry.header and entry.cited and _opens_its_cell(figure, entry)):
        return False
    place = entry.text.count(" | ", 0, figure.start)
    names = [entry.text.partition(" | ")[0], *entry.header.text.split(" | ")[place : place + 1]]
    names = [name.casefold() for name in names if _has_words(name) and not has_figure(name)]
    rivals = {
        other.value
        for text in cited
        for sentence in split_sentences(text)
        if any(name in sentence.casefold() for name in names)
        for other in find_figures(sentence)
        if other.firm and other.kind == figure.kind
    }
    is_unconfirmed = UNCONFIRMED in entry.text[figure.end :].partition(" | ")[0]
    stated = {own.value for own in find_figures(entry.text)}
    return bool(rivals) and rivals.isdisjoint(stated) and not is_unconfirmed


def cited_text(entry: Entry) -> str:
    return " ".join(entry.text[start:end] for start, end in cited_spans(entry))


def has_own_part(entry: Entry) -> bool:
    """Tell whether the entry has words that no citation stands after."""
    letters = sum(map(str.isalnum, entry.text))
    return sum(map(str.isalnum, cited_text(entry))) < letters


def is_vouched_for(entry: Entry) -> bool:
    """Tell whether the entry has a citation of its own, or its lead's is meant for it."""
    inherited = entry.lead.cited if entry.lead and entry.rests_on_lead else ()
    return not set(entry.cited) <= set(inherited) or _lead_vouches(entry)


def _lead_vouches(entry: Entry) -> bool:
    """Tell whether the lead is like "The port offers [1]:", unlike "Fees rose [1], so we advise:"."""
    lead = entry.lead
    if not (lead and entry.rests_on_lead and lead.cited and lead.ends_with_colon):
        return False
    return not has_own_part(lead)


def _is_the_value_of_a_cited_label(
    figure: Figure, entry: Entry, spans: Sequence[tuple[int, int]]
) -> bool:
    """Tell whether the row is like `Mooring [1] | 450`, where a citation can mean nothing else."""
    label = entry.text.partition(" | ")[0]
    if not entry.header or [start for start, _ in spans] != [0] or has_figure(label):
        return False
    return _opens_its_cell(figure, entry) and count_tokens(label) <= LONGEST_LABEL


def _opens_its_cell(figure: Figure, entry: Entry) -> bool:
    """Tell whether only a currency, or a word such as "about", stands before the figure."""
    before = re.sub(CURRENCY, "", entry.text[: figure.start].rpartition(" | ")[2])
    return not _has_words(before) or (bool(figure.hedge) and count_tokens(before) <= LONGEST_HEDGE)


def _only_attributes(entry: Entry, end: int) -> bool:
    """Tell whether the words before a citation are too few to be all that it vouches for.

    They are enough if they make a whole sentence, as they may in a repair of two sentences.
    """
    part = entry.text[:end]
    is_whole = len(split_sentences(entry.text)[0].rstrip()) <= end + 1 < len(entry.text)
    return count_tokens(part) <= LONGEST_ATTRIBUTION and not (has_figure(part) or is_whole)


def _is_in_a_command(figure: Figure, entry: Entry) -> bool:
    """Tell whether it is a value to type, as in `checkout.workers 0`, which the author may choose."""
    text = entry.text
    for code in (a.text for cell in entry.cells for a in cell if a.kind == "code"):
        start = text.rfind(code, 0, figure.end + len(code) - 1)
        if 0 <= start < figure.start < start + len(code) and _has_words(text[start : figure.start]):
            return True
    return False


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))
