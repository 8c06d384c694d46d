"""Cuts a document into passages, each of which makes sense alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise

from deep_research.evidence.claims.units import names_a_unit
from deep_research.evidence.document import FENCE, Block, Document, PageKind, text_of
from deep_research.evidence.table_splitting import LABEL_TOKENS, Piece, is_amount, table_pieces
from deep_research.evidence.text import count_tokens
from deep_research.evidence.text_splitting import cut

PASSAGE_TOKENS = 200
MAX_PASSAGE_TOKENS = 300
_WRITTEN_BLOCK = re.compile(
    r"^(?: {0,3}(?P<fence>```|~~~)[^`\n]*\n(?P<code>(?s:.*?))(?:\n {0,3}(?P=fence)[^`\n]*$|\Z)"
    r"|(?P<marks>#{1,6})[ \t]+(?P<heading>\S.{0,200})$"
    r"|(?P<rows>(?:\|.*\|[ \t]*(?:\n|\Z))+))",
    re.MULTILINE,
)
_REMARK = re.compile(r"(?P<name>.{0,200}?) ?[(（](?P<word>[^\s\d:：()（）]{1,12})[)）]")
_PAGE_NUMBER = re.compile(r"(?<![\d,])\d{1,4}\Z")
_ENTRIES_IN_CONTENTS = 4
_TITLE_TOKENS = 6


@dataclass(frozen=True, slots=True)
class Passage:
    """A passage is a verbatim run of sentences or a piece of a table, with its heading."""

    url: str
    title: str
    text: str
    heading: str = ""
    date: str = ""
    site: str = ""
    parent: str = ""
    """This is the heading above `heading`."""
    page: int | None = None
    """The passage starts on this page, slide or sheet."""
    page_kind: PageKind = "page"
    sheet: str = ""
    rows: str = ""
    """A piece of a table says which rows it has, as in "31-60 of 140"."""
    picture: str = ""
    """The passage was read from the picture with this key."""
    sheet_rows: str = ""
    """These are the numbers that its rows have on their sheet, as in "34,35,37"."""


def split_passages(document: Document) -> list[Passage]:
    """Return the document's passages in reading order. None of them straddles a heading."""
    passages = []
    body = _without_contents(document.blocks) if document.blocks else _blocks_in(document.text)
    # A heading runs on over pages, but not over slides or sheets.
    units = groupby(body, lambda block: None if document.page_kind == "page" else block.page)
    overleaf = {
        page: key
        for block in document.blocks
        for page, key in zip(block.row_pages, block.row_pictures, strict=False)
    }
    for blocks, heading, parent in (part for _, unit in units for part in _headed(unit)):
        runs = groupby(blocks, lambda block: block.picture)
        pieces = [(key, piece) for key, run in runs for piece in _pieces(list(run), heading)]
        for picture, (text, page, rows, sheet_rows) in pieces:
            passage = Passage(
                url=document.url,
                title=document.title,
                text=text,
                heading=heading,
                date=document.date,
                site=document.site,
                parent=parent,
                page=page,
                page_kind=document.page_kind,
                rows=rows,
                picture=picture and overleaf.get(page or 0, picture),
                sheet_rows=sheet_rows,
                sheet=document.sheets[page - 1] if document.sheets and page else "",
            )
            passages.append(passage)
    return passages


def _blocks_in(text: str) -> Iterator[Block]:
    """Yield the blocks of a document that was given as text alone."""
    start = 0
    for found in _WRITTEN_BLOCK.finditer(text):
        if prose := text[start : found.start()].strip():
            yield from (Block("paragraph", part) for part in prose.split("\n\n"))
        if found["heading"]:
            yield Block("heading", found["heading"].strip(), len(found["marks"]))
        elif found["rows"]:
            lines = (row.strip()[1:-1].split("|") for row in found["rows"].splitlines())
            yield Block("table", rows=tuple(tuple(map(str.strip, row)) for row in lines))
        else:
            yield Block("code", found["code"])
        start = found.end()
    if prose := text[start:].strip():
        yield Block("paragraph", prose)


def _without_contents(blocks: Sequence[Block]) -> Iterator[Block]:
    """Leave out a table of contents, which would match every query about the document.

    It is recognised by listing the document's headings, each with its page.
    """
    pages = defaultdict(set)
    for block in blocks:
        if block.kind == "heading" and block.page:
            pages[_letters(block.text)].add(block.page)
    for page, run in groupby(blocks, lambda block: block.page if pages else None):
        own = list(run)
        lines = [[" ".join(row).strip() for row in b.rows] or [b.text] for b in own if page]
        # Printed page numbers may all be off by the length of the front matter.
        offsets = Counter(
            target - int(number[0])
            for line in chain(*lines)
            if (number := _PAGE_NUMBER.search(line))
            for target in pages.get(_letters(line), set()) - {page}
        )
        if max(offsets.values(), default=0) >= _ENTRIES_IN_CONTENTS:
            listing = list(map(_mostly_end_in_numbers, lines))
            if True in listing and (first := listing.index(True)):  # Its title goes with it.
                listing[first - 1] = count_tokens(own[first - 1].written()) <= _TITLE_TOKENS
            own = [block for block, listed in zip(own, listing, strict=True) if not listed]
        yield from own


def _mostly_end_in_numbers(lines: Sequence[str]) -> bool:
    return 2 * sum(bool(_PAGE_NUMBER.search(line)) for line in lines) > len(lines)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).casefold()


def _headed(blocks: Iterable[Block]) -> Iterator[tuple[list[Block], str, str]]:
    """Yield each run of blocks with its heading and the heading above that. Either may be empty."""
    headings = {-1: "", 0: ""}  # By level, outermost first.
    for are_headings, run in groupby(_with_bodies(blocks), lambda block: block.kind == "heading"):
        if not are_headings:
            *_, parent, heading = headings.values()
            yield list(run), heading, parent
            continue
        for block in run:
            headings = {level: name for level, name in headings.items() if level < block.level}
            headings[block.level] = block.text


def _with_bodies(blocks: Iterable[Block]) -> Iterator[Block]:
    """Repeat as text each heading that has nothing under it, as a slide's may have.

    In print, where levels are guessed from looks, such a heading instead opens the text under the
    next one.
    """
    waiting: list[Block] = []
    heading, previous = "", Block("paragraph")
    for block, following in pairwise(chain(blocks, [Block("heading")])):
        as_text = Block("paragraph", block.text, page=block.page, picture=block.picture)
        if block.kind != "heading":
            yield from [*waiting, block]
            waiting = []
        elif (
            previous.rows
            and following.rows
            and _goes_on(previous, following, block.text, [heading])
        ):
            yield as_text
        else:
            heading = block.text
            yield block
            if following.kind == "heading" and following.level <= block.level:
                waiting.append(as_text)
                if not (block.page and following.page):
                    yield from waiting
                    waiting = []
        previous = block


def _pieces(blocks: Sequence[Block], heading: str) -> Iterator[Piece]:
    blocks = [_as_lead(*pair) for pair in pairwise([*blocks, Block("paragraph")])]
    start = 0
    last: Block | None = None
    lead: Sequence[Block] = ()
    caption = ""
    for index, block in enumerate(blocks):
        if block.kind == "table" and index >= start:
            end = index + 1
            while end < len(blocks) and blocks[end].kind == "note":
                end += 1
            before, notes = blocks[start:index], blocks[index + 1 : end]
            # A table that goes on under a second header keeps its name and unit.
            label = " ".join(filter(None, (other.text for other in [*before, block])))
            names = [heading, *(other.text for other in lead), caption]
            if last and _goes_on(last, block, label, names):
                block = replace(block, text="\n".join(filter(None, [caption, label])))
            else:
                lead, caption = before, block.text
            last = None if notes else block
            pieces = list(table_pieces(block, heading, lead, notes))
            told = "\n".join(piece.text for piece in pieces[:1])
            # What the table repeats whole needs no passage of its own.
            if not all(other.text in told for other in before):
                yield from _prose(before)
            yield from pieces
            yield from _prose([note for note in notes if note.text not in told])
            start = end
    yield from _prose(blocks[start:])


def _goes_on(one: Block, other: Block, label: str, names: Sequence[str]) -> bool:
    """Tell whether the other table continues the first one, which has the `names`.

    It does if it has the same columns, and for a label at most the same name and one word in
    brackets.
    """
    if (len(one.rows[0]), one.rows[0][0]) != (len(other.rows[0]), other.rows[0][0]):
        return False
    if not label:
        return True
    name = _remarked(label)
    # "Sales (Europe)" is not more of "Sales (Asia)".
    return name is not None and any(name in own and _remarked(own) != name for own in names)


def _remarked(label: str) -> str | None:
    """Return what stands before a last word in brackets, unless that word is a unit."""
    found = _REMARK.fullmatch(label)
    return found["name"] if found and not names_a_unit(found["word"]) else None


def _as_lead(block: Block, following: Block) -> Block:
    """Turn a line or two of labels above a table into a paragraph.

    Labels that are set apart by tabs, as a unit often is, only look like a table.
    """
    cells = [cell for row in block.rows for cell in row if cell]
    if following.kind == "table" and 0 < len(block.rows) <= 2 and not any(map(is_amount, cells)):
        text = " ".join(dict.fromkeys([block.text, *cells])).strip()
        labels = len(block.rows) == 1 or ":" in text or "：" in text
        if labels and not block.header_rows and count_tokens(text) <= LABEL_TOKENS:
            return Block("paragraph", text, page=block.page)
    return block


def _prose(blocks: Sequence[Block]) -> Iterator[Piece]:
    for page, on_page in groupby(blocks, lambda block: block.page):
        pending: list[Block] = []
        for _, run in groupby(on_page, lambda block: block.term or id(block)):
            unit = list(run)
            if unit[0].term or unit[0].kind == "code":
                if count_tokens(text_of([*pending, *unit])) > MAX_PASSAGE_TOKENS:
                    yield from (Piece(text, page) for text in _cut(pending))
                    pending = []
                if count_tokens(text_of(unit)) > MAX_PASSAGE_TOKENS:
                    yield from (Piece(text, page) for text in _cut_long(unit))
                    continue
            pending += unit
        yield from (Piece(text, page) for text in _cut(pending))


def _cut(blocks: Sequence[Block]) -> list[str]:
    text = text_of(blocks)
    whole = any(block.term or block.kind == "code" for block in blocks)
    if whole and count_tokens(text) <= MAX_PASSAGE_TOKENS:
        return [text]
    return cut(text, PASSAGE_TOKENS, MAX_PASSAGE_TOKENS)


def _cut_long(unit: Sequence[Block]) -> Iterator[str]:
    """Cut a long definition into pieces that each start with its term, or code into whole lines."""
    if term := unit[0].term:
        text = "\n\n".join(block.written() for block in unit)
        return (f"{term}\n{piece}" for piece in cut(text, PASSAGE_TOKENS, MAX_PASSAGE_TOKENS))
    pieces = cut(unit[0].text, PASSAGE_TOKENS, MAX_PASSAGE_TOKENS, by_line=True)
    return (f"{FENCE}\n{piece}\n{FENCE}" for piece in pieces)
