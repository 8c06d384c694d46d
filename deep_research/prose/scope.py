"""Finds the headings, captions and leads that an entry is read under, which give it its meaning."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.claims.units import heading_powers
from deep_research.evidence.text import count_tokens
from deep_research.prose.atoms import Atom, plain
from deep_research.prose.structure import (
    Block,
    Entry,
    Heading,
    Items,
    Paragraph,
    Quote,
    Rule,
    Table,
)

CAPTION_SENTENCES = 3
"""A table's caption is taken to be at most this many of the sentences above it."""
LEAD_PARAGRAPHS = 3
"""The lead of a list or a table is looked for in this many paragraphs above it."""
MORE_HEADER_ROWS = 2
LONGEST_LABEL = 24
"""A line with more tokens than this is a statement, even if it has no full stop."""
_STOP = re.compile(r"[.。!！?？;；:：][\"'”’)）]*$")
_NOTE = re.compile(r"[^.。,，]{1,12}[:：].")
"""This matches the start of a line such as `Unit: tonnes` or `注：未经审计`."""


def set_scopes(blocks: Sequence[Block], outer: tuple[Entry, ...] = ()) -> None:
    """Give each entry of the blocks its `scope`. The blocks themselves stand under `outer`."""
    headings: list[Heading] = []
    label: tuple[Entry, ...] = ()
    introduction: tuple[Entry, ...] = ()
    for place, block in enumerate(blocks):
        following = blocks[place + 1 : place + 1 + CAPTION_SENTENCES]
        if isinstance(block, Heading):
            headings = [heading for heading in headings if heading.level < block.level]
            label = introduction = ()
        elif _is_label(block) and not introduction:
            label = ()
        leads = _distant_leads(block, blocks[max(place - LEAD_PARAGRAPHS, 0) : place])
        leads = [lead for lead in leads if lead not in introduction]
        above = (*outer, *(heading.entry for heading in headings), *label, *leads, *introduction)
        scope = tuple(dict.fromkeys(above))
        match block:
            case Heading(_, entry):
                entry.scope = scope
                headings.append(block)
            case Paragraph(entries):
                opening = _bold_opening(block)
                for entry in entries:
                    entry.scope = scope if entry is entries[0] else (*scope, *opening)
            case Table(header, _, rows):
                header.numbers_rows = _counts_up(rows)
                header.scope = (*scope, *_notes_below(following))
                _set_row_scopes(rows, header.scope)
            case Quote(inner):
                set_scopes(inner, scope)
            case Items(_, items):
                for item in items:
                    set_scopes(item, scope)
        own = _introduction(block, following[0]) if following else ()
        # A line that stands for a heading lasts until the next, but a caption ends with its table.
        if _is_label(block) and not label:
            label = tuple(own)
        elif isinstance(block, Table) and not set(label).isdisjoint(introduction):
            label = ()
        # A caption may take several lines, such as a title and then a unit.
        introduction = (*introduction, *own)[-2 * CAPTION_SENTENCES :] if own else ()


def labels_of(entry: Entry) -> list[Entry]:
    """Return the entry's scope, without the sentences near a table that are claims of their own."""
    is_tabular = entry.header is not None or entry.is_heading
    return [
        label
        for label in entry.scope
        if not (is_tabular and label.cited) or label.is_heading or label.is_title
    ]


def _counts_up(rows: Sequence[Entry]) -> bool:
    """Tell whether the first column runs 1, 2, 3. Ranks may tie, and a long run may start later."""
    cells = (row.text.partition(" | ")[0].rstrip(".、") for row in rows)
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 4]
    if len(set(numbers)) < 2 or numbers[0] > (1 if len(numbers) < 3 else 9):
        return False
    return all(
        number in (numbers[0] + place, numbers[place - 1])
        for place, number in enumerate(numbers[1:], 1)
    )


def _set_row_scopes(rows: Sequence[Entry], scope: tuple[Entry, ...]) -> None:
    """Put each row under the rows that head it, and under the name that it leaves blank."""
    group: tuple[Entry, ...] = ()
    name: tuple[Entry, ...] = ()
    headers = _more_headers(rows)
    for row in rows:
        if row in headers:
            row.scope, scope = scope, (*scope, row)
            continue
        first, *others = map(plain, row.cells or [[]])
        heads_a_group = first and others and not any(others) and not row.cited
        row.scope = (*scope, *(() if heads_a_group else group), *(() if first else name))
        name = (_label_of(row.cells[0]),) if first else name
        group = name if heads_a_group else group


def _more_headers(rows: Sequence[Entry]) -> list[Entry]:
    """Return the first rows if they only go on with the header, as Markdown allows it one row."""

    def states_something(row: Entry) -> bool:
        amounts = (f for f in find_figures(row.text) if f.kind not in ("year", "date"))
        return bool(row.cited) or any(figure.firm for figure in amounts)

    def heads_columns(row: Entry) -> bool:
        return any(map(plain, row.cells[1:])) and not states_something(row)

    headers = list(takewhile(heads_columns, rows[:MORE_HEADER_ROWS]))
    return headers if headers and any(map(states_something, rows)) else []


def _distant_leads(block: Block, above: Sequence[Block]) -> list[Entry]:
    """Return the sentences that may lead to a list or table, though a paragraph comes between."""
    if not isinstance(block, Items | Table):
        return []
    paragraphs = list(takewhile(bool, map(_sentences_of, reversed(above))))
    return [
        entries[-1]
        for entries in reversed(paragraphs[1:])
        if entries[-1].ends_with_colon or (len(entries) <= 2 and not entries[-1].cited)
    ]


def _label_of(atoms: Sequence[Atom]) -> Entry:
    """Return part of a sentence or row as a label, which is no entry of the text."""
    return Entry([[atom for atom in atoms if atom.kind != "citation"]])


def _bold_opening(paragraph: Paragraph) -> Sequence[Entry]:
    """Return the bold words that head a paragraph, as in `**Banned:** Dogs. Cats.`"""
    first = paragraph.entries[0]
    bold = list(takewhile(lambda atom: atom.stars >= 2, first.cells[0]))
    words = plain(bold)
    is_set_apart = re.match("[.。:：]*$|[:：]", first.text[len(words) :]) or _STOP.search(words)
    if not (words and is_set_apart) or count_tokens(words) > LONGEST_LABEL:
        return []
    return [first if words == first.text else _label_of(bold)]


def _sentences_of(block: Block) -> Sequence[Entry]:
    """Return a paragraph's sentences. A caption may be set as a quotation too."""
    match block:
        case Paragraph(entries) | Quote([Paragraph(entries)]):
            return entries
    return []


def _is_label(block: Block) -> bool:
    """Tell whether the block is a short line that is no sentence, such as `一、费用` or `Table 1`."""
    match _sentences_of(block):
        case [line] if not line.cited and not _STOP.search(line.text):
            return count_tokens(line.text) <= LONGEST_LABEL
    return False


def _introduction(block: Block, following: Block) -> Sequence[Entry]:
    """Return the sentences with which the block introduces the following one."""
    if not (entries := _sentences_of(block)):
        return []
    if isinstance(following, Table):
        return entries[-CAPTION_SENTENCES:]
    if _is_label(block) or (isinstance(block, Paragraph) and block.is_bold):
        return entries
    if isinstance(following, Items):  # As in "These are banned. See the list:".
        return [*(entry for entry in entries[-2:-1] if not entry.cited), entries[-1]]
    return entries[-1:] if entries[-1].ends_with_colon else []


def _notes_below(following: Sequence[Block]) -> Sequence[Entry]:
    """Return the lines under a table that introduce nothing, and may be its caption or its notes.

    An ordinary paragraph counts only if it states a scale, or is the first and has one sentence.
    """
    notes: list[Entry] = []
    for block, after in pairwise([*following, Rule()][:CAPTION_SENTENCES]):
        entries = _sentences_of(block)
        if not entries or entries[-1].ends_with_colon or isinstance(after, Table | Items):
            break
        is_note = _NOTE.match(entries[0].text) or heading_powers(entries[0].text)
        if not (is_note or (len(entries) == 1 and not notes)):
            break
        notes += entries[:CAPTION_SENTENCES]
    return notes
