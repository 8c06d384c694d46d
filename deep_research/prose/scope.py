"""Finds the headings, captions and leads that an entry is read under, which give it its meaning."""

from collections.abc import Sequence

from deep_research.prose.structure import Block, Entry, Heading, Items, Paragraph, Quote, Table

CAPTION_SENTENCES = 3
"""A table's caption is taken to be at most this many of the sentences above it."""


def set_scopes(blocks: Sequence[Block], outer: tuple[Entry, ...] = ()) -> None:
    """Give each entry of the blocks its `scope`. The blocks themselves stand under `outer`."""
    headings: list[Heading] = []
    introduction: tuple[Entry, ...] = ()
    for place, block in enumerate(blocks):
        if isinstance(block, Heading):
            headings = [heading for heading in headings if heading.level < block.level]
            introduction = ()
        scope = (*outer, *(heading.entry for heading in headings), *introduction)
        match block:
            case Heading(_, entry):
                entry.scope = scope
                headings.append(block)
            case Paragraph(entries):
                for entry in entries:
                    entry.scope = scope
            case Table(header, _, rows):
                header.numbers_rows = _counts_up(rows)
                note = _note_below(blocks[place + 1 : place + 3])
                for entry in (header, *rows):
                    entry.scope = (*scope, *note)
            case Quote(inner):
                set_scopes(inner, scope)
            case Items(_, items):
                for item in items:
                    set_scopes(item, scope)
        own = _introduction(blocks[place : place + 2])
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


def _introduction(pair: Sequence[Block]) -> Sequence[Entry]:
    """Return the sentences with which the first block introduces the second."""
    match pair:
        case [Paragraph(entries), Table()]:
            return entries[-CAPTION_SENTENCES:]
        case [Paragraph(entries) as paragraph, _] if paragraph.is_bold:
            return entries
        case [Paragraph([*_, last]), following]:
            return [last] if last.ends_with_colon or isinstance(following, Items) else []
    return []


def _note_below(following: Sequence[Block]) -> Sequence[Entry]:
    """Return a lone sentence under a table that introduces nothing, as it may be the caption."""
    match following:
        case [Paragraph([sentence]), *rest] if not (rest and isinstance(rest[0], Table | Items)):
            return [] if sentence.ends_with_colon else [sentence]
    return []
