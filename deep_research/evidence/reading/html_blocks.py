"""Writes a tree of HTML out as blocks."""

from dataclasses import dataclass, field, replace

from deep_research.evidence.document import Block, BlockKind
from deep_research.evidence.reading.content import line
from deep_research.evidence.reading.html_footnotes import take_notes
from deep_research.evidence.reading.html_tables import TooManySpansError, read_table
from deep_research.evidence.reading.html_tree import (
    BLOCKS,
    HEADINGS,
    Element,
    classes,
    flat_text,
    set_text,
    web_links,
    whole_number,
)
from deep_research.evidence.reading.html_visibility import keep_what_shows
from deep_research.evidence.reading.office.list_numerals import numeral
from deep_research.evidence.reading.plain_text import SENTENCE_END
from deep_research.evidence.reading.source_code import code_block
from deep_research.evidence.text import shorten
from deep_research.messages import Message

TERM_TOKENS = 120
BOXES = {"admonition", "note", "tip", "important", "caution", "warning"}
LIST_TYPES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


@dataclass(frozen=True, slots=True)
class PlacedBlock:
    """This is a block together with the element that holds it and the notes that it refers to."""

    block: Block
    element: Element
    notes: tuple[Block, ...]


@dataclass
class PageBlocks:
    placed: list[PlacedBlock] = field(default_factory=list)
    unread: list[Message] = field(default_factory=list)


def write_tree(root: Element, base: str = "") -> PageBlocks:
    """Return all that the page shows as blocks. The tree is changed to be as plain as they are."""
    keep_what_shows(root)
    for cell in root.xpath("//table[thead]/tbody/tr[not(*[2])]/td[*[1][self::p] and p[2]]"):
        _as_definition(cell)
    writer = _Writer(base, take_notes(root, base))
    writer.write(root)
    return writer.written


def with_notes(placed: list[PlacedBlock]) -> list[Block]:
    return [block for each in placed for block in (each.block, *each.notes)]


class _Writer:
    def __init__(self, base: str, notes: dict[Element, Block]) -> None:
        self.written = PageBlocks()
        self._base, self._notes = base, notes
        self._open: list[Element] = []
        self._text: list[str] = []
        self._inline: list[Element] = []
        """These are the links and footnote marks since the last block."""
        self._labels: dict[Element, str] = {}
        self._item: str | None = None
        """If the next paragraph is a list item, it starts with this."""
        self._terms: list[tuple[Element, str]] = []

    def write(self, root: Element) -> None:
        from lxml import etree

        self._open = [root]
        # Not recursive: unclosed tags nest old pages deeper than Python's stack allows.
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            if element.tag in BLOCKS:
                self._end_paragraph()
            if event == "end":
                self._leave(element)
            elif self._enter(element):
                walk.skip_subtree()
        self._end_paragraph()

    def _enter(self, element: Element) -> bool:
        """Start on the element, and tell whether everything inside it has been dealt with too."""
        tag = element.tag
        if tag in BLOCKS:
            self._open.append(element)
        if tag == "a" or element in self._notes:
            self._inline.append(element)
        if tag == "title" or (tag == "dt" and _definition_follows(element)):
            self._inline += self._inline_in(element)
            return True
        if block := self._whole(element):
            self._inline += self._inline_in(element)
            self._add(block)
            return True
        if tag == "ol":
            self._labels |= _labels(element)
        elif tag == "li":
            self._item = self._labels.pop(element, "")
        elif tag == "dd" and (term := _term(element)):
            self._terms.append((element, term))
        elif tag == "br":
            self._break_line(element)
        self._text.append(element.text or "")
        return False

    def _leave(self, element: Element) -> None:
        if element.tag in BLOCKS:
            self._open.pop()
        if element.tag == "li":
            self._item = None
        if self._terms and self._terms[-1][0] is element:
            self._terms.pop()
        self._text.append(element.tail or "")

    def _inline_in(self, element: Element) -> list[Element]:
        inside = element.iter("a", "span") if self._notes else element.iter("a")
        return [x for x in inside if x.tag == "a" or x in self._notes]

    def _whole(self, element: Element) -> Block | None:
        """Return the block for an element that is written in one go: a heading, code or a table."""
        if element.tag in HEADINGS and element.find(".//p") is None:
            text = line(flat_text(element)).rstrip("¶ ")
            if classes(element.getparent()) & BOXES:  # It would head what follows the box too.
                return Block("paragraph", text)
            return Block("heading", text, HEADINGS[element.tag])
        if element.tag == "pre":
            return code_block(flat_text(element, "\n"))
        if element.tag != "table":
            return None
        try:
            table = read_table(element, self.written.unread)
        except TooManySpansError:
            self.written.unread.append(Message("unread_table_spans"))
            return Block("table")
        if table and not table.text and (caption := self._figure_caption(element)):
            return replace(table, text=caption)
        return table

    def _figure_caption(self, table: Element) -> str:
        """Take the caption that stands below the table, where the table's passages would miss it."""
        if next(table.iterancestors("figure"), None) is None:
            return ""
        below = table.xpath("(. | ..)/following-sibling::*[1][self::figcaption]")
        caption = line(" ".join(map(flat_text, below)))
        for element in below:
            set_text(element, "")
        return caption

    def _break_line(self, element: Element) -> None:
        """Treat a <br> as a wrapped line if the sentence goes on, and else as a paragraph's end."""
        last = next(filter(None, reversed(self._text)), "").rstrip()
        goes_on = (element.tail or "").lstrip()[:1].islower() or last.endswith((",", "，", "、"))
        if goes_on and not SENTENCE_END.search(last[-10:]):
            self._text.append("\n")
        else:
            self._end_paragraph()

    def _end_paragraph(self) -> None:
        text = "".join(self._text)
        self._text.clear()
        if text.strip() and (text := line(text)):
            kind: BlockKind = "paragraph" if self._item is None else "item"
            self._add(Block(kind, (self._item or "") + text))
        elif self._open[-1].tag not in ("dl", "dt", "dd"):  # A term's links are its definition's.
            self._inline = [x for x in self._inline if x in self._notes]

    def _add(self, block: Block) -> None:
        if block.kind == "heading" and self._item:
            block = replace(block, text=self._item + block.text)
        terms = [term for _, term in self._terms[-2:]] if block.kind != "heading" else []
        term = " › ".join(terms)
        links = web_links((x for x in self._inline if x.tag == "a"), self._base)
        notes = tuple(replace(self._notes[x], term=term) for x in self._inline if x in self._notes)
        if term or links:
            block = replace(block, term=term, links=links)
        self.written.placed.append(PlacedBlock(block, self._open[-1], notes))
        self._inline, self._item = [], None


def _as_definition(cell: Element) -> None:
    """Make a definition of a cell that holds a name and then its description, as manuals have."""
    name, *description = cell
    name.tag = "dt"
    cell.append(definition := cell.makeelement("dd"))
    definition.extend(description)


def _definition_follows(term: Element) -> bool:
    """Tell whether the term has a definition, and is short and plain enough to repeat with it."""
    following = next((x for x in term.itersiblings() if x.tag != "dt"), None)
    if following is None or following.tag != "dd" or not following.text_content().strip():
        return False
    if next(term.iterdescendants("table", "pre", *HEADINGS), None) is not None:
        return False
    return shorten(text := line(flat_text(term)), TERM_TOKENS) == text


def _term(definition: Element) -> str:
    names: list[str] = []
    for element in definition.itersiblings(preceding=True):
        if element.tag == "dt":
            names.insert(0, shorten(line(flat_text(element)), TERM_TOKENS))
        elif names:
            break
    return "; ".join(filter(None, names))


def _labels(ordered: Element) -> dict[Element, str]:
    items = ordered.findall("li")
    if "list-style:none" in ordered.get("style", "").replace(" ", "").replace("-type", ""):
        return {}
    step = -1 if "reversed" in ordered.attrib else 1
    number = whole_number(ordered.get("start"), len(items) if step < 0 else 1)
    labels, form = {}, LIST_TYPES.get(ordered.get("type"), "decimal")
    for item in items:
        number = whole_number(item.get("value"), number)
        labels[item] = f"{numeral(number, form)}. "
        number += step
    return labels
