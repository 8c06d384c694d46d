"""Reads a Word file as Word shows it with every tracked change accepted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from xml.etree.ElementTree import Element

from deep_research.errors import UnreadableError
from deep_research.evidence.document import WORDS_BESIDE, Block, Picture
from deep_research.evidence.language import detect_language
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.content import Content, line
from deep_research.evidence.reading.office.charts_and_diagrams import graphic_blocks
from deep_research.evidence.reading.office.equations import equation
from deep_research.evidence.reading.office.list_numbering import Numbering
from deep_research.evidence.reading.office.list_numerals import numbered
from deep_research.evidence.reading.office.package import (
    NOTHING,
    TRUE,
    Package,
    PackagePart,
    child,
    integer,
    is_on,
    value,
)
from deep_research.evidence.reading.office.page_breaks import PagePosition, with_true_pages
from deep_research.evidence.reading.office.pasted_pictures import pasted_picture
from deep_research.evidence.reading.office.symbol_fonts import UNKNOWN, drawn, symbol
from deep_research.evidence.reading.office.table_of_contents import blank_contents, is_contents
from deep_research.evidence.reading.office.text_runs import Look, TextRun, joined, web_links
from deep_research.evidence.reading.office.word_margins import (
    headers_and_footers,
    open_comments,
    watermarks,
)
from deep_research.evidence.reading.office.word_styles import WordStyle, WordStyles
from deep_research.evidence.reading.office.word_tables import WordCell, WordRow, table_blocks
from deep_research.evidence.text import count_tokens
from deep_research.messages import Message

HEADING_TOKENS = 50
"""A longer text is no heading. Contracts set whole clauses in a heading's style, to number them."""
LEAST_SHIFT = 5
"""Text that is raised by fewer half points than this was only lined up with its neighbours."""
CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
UNSEEN = frozenset({"del", "moveFrom", "pPr", "rPr", "sdtPr", "rt"})
PAGE_FIELDS = frozenset({"PAGE", "NUMPAGES", "SECTIONPAGES"})


def read_docx(archive: Archive, reader: "type[Story] | None" = None) -> Content:
    """Read the file. With a `reader` of the caller's own, what is in the margins is left out."""
    package = Package(archive)
    main = package.main("word/document.xml")
    if (body := main.root.find("body")) is None:
        raise UnreadableError(Message("unreadable_archive"))
    blank_contents(body)
    styles = WordStyles(_companion(main, "styles").root)
    story = (reader or Story)(main, styles, Numbering(_companion(main, "numbering").root, styles))
    if reader is None:
        story.comments = open_comments(main)
        opening = " ".join(text.text or "" for text in islice(body.iter("t"), 200))
        story.language = detect_language(opening[:2000])
    blocks = story.blocks(body)
    stated = integer(package.part("docProps/app.xml").root.findtext("Pages"))
    recorded = body.find(".//lastRenderedPageBreak") is not None
    paged = with_true_pages(blocks, story.place.page, stated, recorded)
    unread = (Message("unread_embedded", count=len(story.lost)),) if story.lost else ()
    content = Content(paged, unread=unread, figures=tuple(story.figures))
    if not any(block.text or block.rows for block in blocks):  # Scans were pasted into it.
        content = replace(content, scans=tuple(story.pictures), figures=())
    elif reader is None:
        content = replace(content, blocks=[*_margin_notes(story), *paged])
    return package.described(content)


def _margin_notes(body: "Story") -> list[Block]:
    """Return each distinct watermark, header and footer once, in a note that says which it is."""
    notes: list[Message] = []
    for part in headers_and_footers(body.part):
        notes += (Message("word_watermark", text=line(words)) for words in watermarks(part))
        text = _as_one_line(_MarginStory(part, body.styles, body.numbering).blocks(part.root))
        if any(map(str.isalnum, text)):
            notes.append(
                Message("word_header" if part.root.tag == "hdr" else "word_footer", text=text)
            )
    worded = dict.fromkeys(note.worded(body.language) for note in notes)
    return [Block("note", text) for text in worded]


def _as_one_line(blocks: Sequence[Block]) -> str:
    cells = (text for block in blocks for row in [(block.text,), *block.rows] for text in row)
    return " / ".join(dict.fromkeys(filter(None, cells)))


@dataclass
class _Field:
    code: str = ""
    in_result: bool = False

    def hides(self) -> bool:
        """Tell whether the text at this point is hidden: a field's code, or a footnote's mark."""
        return not self.in_result or self.code.split()[:1] == ["NOTEREF"]


@dataclass
class WordParagraph:
    style: WordStyle
    page: int | None = None
    baseline: int = 0
    spans: list[TextRun] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    after: list[Block] = field(default_factory=list)
    """The paragraph's footnotes follow it, as do the text boxes and charts anchored in it."""

    def is_lifted(self, run: Element) -> bool:
        """Tell whether the run is an exponent that was raised by hand, not set as superscript."""
        if not (text := run.findtext("t", "").strip()):
            return False
        shift = integer(value(child(run, "rPr"), "position"))
        if self.spans and len(text) <= 3 and shift - max(self.baseline, 0) >= LEAST_SHIFT:
            return True
        self.baseline = shift
        return False


class Story:
    """A story is Word's name for one flow of text: the body, a footnote or a text box."""

    def __init__(self, part: PackagePart, styles: WordStyles, numbering: Numbering) -> None:
        self.part, self.styles, self.numbering = part, styles, numbering
        self.place = PagePosition()
        self.lost: list[Element] = []
        self.pictures: list[Picture] = []
        """These are the pictures since the last words."""
        self.figures: list[Picture] = []
        """Each picture is here with the words before it, and with those after, often its caption."""
        self.comments: dict[str | None, Element] = {}
        """These are the comments still to be read, by id."""
        self.language = "en"
        """A comment, header or footer is labelled in this language."""
        self._last_words = ""
        self._fields: list[_Field] = []
        self._notes: dict[str, dict[str | None, Element]] = {}
        self._next_section: dict[Element, Element] = {}

    def blocks(self, parent: Element) -> list[Block]:
        if parent.tag == "body":
            sections = parent.findall(".//pPr/sectPr") + parent.findall("sectPr")
            self._next_section = dict(pairwise(sections))
        elements = list(_merged(_within(parent, "p", "tbl", "altChunk")))
        blocks: list[Block] = []
        named = -1
        for n, element in enumerate(elements):
            if element.tag == "altChunk":
                self.lost.append(element)
            elif element.tag == "p" and n != named:
                blocks += self._paragraph(element)
            elif element.tag == "tbl":
                table = table_blocks(list(self._rows(element)))
                above = n > 0 and n - 1 != named and self._is_caption(elements[n - 1])
                if (
                    table
                    and table[0].rows
                    and not above
                    and self._captioned(elements[n + 1 : n + 4])
                ):
                    named = n + 1
                    caption = self._paragraph(elements[named])
                    table[0] = replace(table[0], text=caption[0].text if caption else "")
                    table += caption[1:]
                blocks += table
        return blocks

    def _is_caption(self, element: Element) -> bool:
        return element.tag == "p" and self.styles.of_paragraph(element).name == "caption"

    def _captioned(self, following: Sequence[Element]) -> bool:
        """Tell whether a table's caption is below it, where it would be taken for the next one's."""
        first, second, third = (*following, NOTHING, NOTHING, NOTHING)[:3]
        return self._is_caption(first) and (second.tag != "tbl" or self._is_caption(third))

    def _rows(self, table: Element) -> Iterator[WordRow]:
        for row in _within(table, "tr"):
            settings = child(row, "trPr")
            if settings.find("del") is not None:
                continue
            # Each cell of a row records the same page break.
            start, cells, ends = self.place, [], []
            for cell in _within(row, "tc"):
                self.place = start
                cells.append(WordCell(child(cell, "tcPr"), self.blocks(cell)))
                ends.append(self.place.page)
            end = max(ends, default=start.page)
            page = next((cell.blocks[0].page for cell in cells if cell.blocks), None) or end
            # After a row that the break went through, Word records it once more.
            self.place = PagePosition(end, at_top=end > page)
            yield WordRow(settings, cells, page)

    def _paragraph(self, element: Element) -> list[Block]:
        style = self.styles.of_paragraph(element)
        found = WordParagraph(style)
        if is_on(style.setting("pageBreakBefore")):
            self.place = self.place.on_new_page()
        self._inline(element, found)
        # A field that was never closed would hide all that follows.
        self._fields = [open_field for open_field in self._fields if not open_field.hides()]
        section = self._next_section.get(style.setting("sectPr"))
        if section is not None and value(section, "type") not in ("continuous", "nextColumn"):
            self.place = self.place.on_new_page()
        text = joined(found.spans)
        hidden = is_on(child(element, "pPr/rPr/vanish")) or is_on(style.run.get("vanish", NOTHING))
        label = None if hidden and not text else self.numbering.count(style)
        if label and not found.spans and not found.after and not is_contents(style):
            return [Block("item", label, page=self.place.page)]
        if not text.strip(UNKNOWN) or is_contents(style):
            return found.after
        self.figures += (replace(p, beside=text[:WORDS_BESIDE]) for p in self.pictures)
        self.pictures, self._last_words = [], text[-WORDS_BESIDE:]
        level = _heading_level(style) if count_tokens(text) <= HEADING_TOKENS else 0
        listed = label is not None or style.name.startswith("list bullet")
        block = Block(
            "heading" if level else "item" if listed else "paragraph",
            numbered(label or "", text),
            level,
            found.page,
            links=web_links(found.links),
        )
        return [block, *found.after]

    def _inline(self, parent: Element, found: WordParagraph) -> None:
        for element in parent:
            if element.tag == "r":
                self._run(element, found)
            elif element.tag in ("oMath", "oMathPara"):
                formulas = element.iter("oMath")
                self._write("; ".join(map(equation, formulas)), "equation", found)
            elif element.tag == "fldSimple":
                self._fields.append(_Field(element.get("instr", ""), in_result=True))
                self._inline(element, found)
                self._end_field(found)
            elif _is_unseen(element):
                # Word lays the pages out with its tracked changes showing.
                for _ in element.iter("lastRenderedPageBreak"):
                    self.place = self.place.recorded()
            else:
                if address := self.part.address(element.get("r:id")):
                    anchor = element.get("anchor")
                    found.links.append(f"{address}#{anchor}" if anchor else address)
                self._inline(element, found)

    def _run(self, run: Element, found: WordParagraph) -> None:
        look, font = self.styles.of_run(run, found.style)
        if look == "plain" and found.is_lifted(run):
            look = "raised"
        for element in run:
            match element.tag:
                case "t":
                    self._write(drawn(element.text or "", font), look, found)
                case "sym":
                    self._write(
                        symbol(element.get("char", "FFFD"), element.get("font", "")), look, found
                    )
                case "lastRenderedPageBreak":
                    self.place = self.place.recorded()
                case "br" if element.get("type") == "page":
                    found.spans.append(TextRun(" "))
                    self.place = self.place.broken()
                case "fldChar":
                    self._field(element, look, found)
                case "instrText" if self._fields:
                    self._fields[-1].code += element.text or ""
                case "footnoteReference" | "endnoteReference" if look != "gone":
                    found.after += self._note(element)
                    look = "gone"  # Any text that follows in the run is the writer's own mark.
                    found.spans.append(TextRun(UNKNOWN, look))
                case "commentReference":
                    found.after += self._comment(element, found)
                case "drawing" | "pict" | "object" if look != "gone":
                    self._drawing(element, found)
                    self.place = replace(self.place, at_top=False)
                case "ruby":
                    self._inline(element, found)
                case tag if tag in CHARACTERS:
                    self._write(CHARACTERS[tag], look, found)

    def _write(self, text: str, look: Look, found: WordParagraph) -> None:
        if any(open_field.hides() for open_field in self._fields):
            return
        found.spans.append(TextRun(text, look))
        if (found.page is None or self.place.at_top) and text.strip():
            found.page = found.page or self.place.page
            self.place = PagePosition(self.place.page, at_top=False)

    def _field(self, mark: Element, look: Look, found: WordParagraph) -> None:
        match mark.get("fldCharType"):
            case "begin":
                self._write(_answer(child(mark, "ffData")), look, found)
                self._fields.append(_Field())
            case "separate" if self._fields:
                self._fields[-1].in_result = True
            case "end":
                self._end_field(found)

    def _end_field(self, found: WordParagraph) -> None:
        code = self._fields.pop().code if self._fields else ""
        found.links += re.findall(r'^\s*HYPERLINK\s+"?([^"\s]+)', code)

    def _note(self, reference: Element) -> list[Block]:
        kind = reference.tag.replace("Reference", "s")
        part = _companion(self.part, kind)
        if part is self.part:  # Word has no notes within notes.
            return []
        if kind not in self._notes:
            self._notes[kind] = {note.get("id"): note for note in part.root}
        if (note := self._notes[kind].get(reference.get("id"))) is None:
            self.lost.append(reference)
            return []
        self._notes[kind][reference.get("id")] = NOTHING  # It is told once.
        return [b if b.rows else replace(b, kind="note", level=0) for b in self._aside(note, part)]

    def _comment(self, reference: Element, found: WordParagraph) -> list[Block]:
        """Return the comment with a label, so that nobody takes it for the document's own words."""
        if (comment := self.comments.pop(reference.get("id"), None)) is None:
            return []
        if not (text := _as_one_line(self._aside(comment, self.part.related("comments")))):
            return []
        note = Message("word_comment", text=text)
        # A comment in a cell comes after the whole table, so it has to name what it is about.
        if 0 < len(words := joined(found.spans[: WORDS_BESIDE + 1])) <= WORDS_BESIDE:
            note = Message("word_comment_on", words=words, text=text)
        return [Block("note", note.worded(self.language), page=self.place.page)]

    def _drawing(self, parent: Element, found: WordParagraph) -> None:
        tags = ("txbxContent", "chart", "relIds", "OLEObject", "docPr", "pic", "imagedata")
        for element in _within(parent, *tags):
            if element.get("hidden") in TRUE:
                return
            if element.tag == "txbxContent":
                found.after += self._aside(element, self.part)
            elif element.tag in ("pic", "imagedata"):
                self._picture(element)
            elif element.tag == "OLEObject":
                self.lost.append(element)
                self._write(UNKNOWN, "plain", found)  # Often an equation, within a sentence.
            elif element.tag != "docPr":
                if not (blocks := graphic_blocks(element, self.part)):
                    self.lost.append(element)
                found.after += (replace(block, page=self.place.page) for block in blocks)

    def _picture(self, element: Element) -> None:
        if picture := pasted_picture(element, self.part):
            self.pictures.append(picture)
            if self._last_words:
                self.figures.append(replace(picture, beside=self._last_words))

    def _aside(self, element: Element, part: PackagePart) -> list[Block]:
        story = type(self)(part, self.styles, self.numbering)
        story.comments, story.language = self.comments, self.language
        blocks = story.blocks(element)
        self.lost += story.lost
        self.figures += story.figures
        self.pictures += story.pictures
        return [replace(block, page=self.place.page, row_pages=()) for block in blocks]


class _MarginStory(Story):
    """This reads a header or footer. Its page number is true of one page only, so it becomes #."""

    def _write(self, text: str, look: Look, found: WordParagraph) -> None:
        names = {name for opened in self._fields for name in opened.code.upper().split()[:1]}
        super()._write("#" if text and names & PAGE_FIELDS else text, look, found)


def _companion(main: PackagePart, kind: str) -> PackagePart:
    found = main.related(kind)
    return main.package.part(f"word/{kind}.xml") if found.root is NOTHING else found


def _is_unseen(element: Element) -> bool:
    """A field that nobody has filled in shows a prompt or an example, which is not its value."""
    if element.tag == "sdt":
        return any(setting.tag == "showingPlcHdr" for setting in child(element, "sdtPr"))
    return element.tag in UNSEEN


def _within(parent: Element, *tags: str) -> Iterator[Element]:
    """Yield the outermost elements with these tags, even inside controls and tracked changes."""
    for element in parent:
        if element.tag in tags:
            yield element
        elif element.tag not in UNSEEN:
            yield from _within(element, *tags)


def _merged(elements: Iterator[Element]) -> Iterator[Element]:
    """Join each paragraph whose end was deleted to the next, so that it has no number of its own."""
    carried: list[Element] = []
    for element in elements:
        if element.tag == "p":
            element[:0] = carried
            mark = child(child(element, "pPr"), "rPr")
            if any(change.tag in ("del", "moveFrom") for change in mark):
                carried = [part for part in element if part.tag != "pPr"]
                continue
        elif carried:
            yield _paragraph_of(carried)
        carried = []
        yield element
    if carried:
        yield _paragraph_of(carried)


def _paragraph_of(parts: list[Element]) -> Element:
    paragraph = Element("p")
    paragraph.extend(parts)
    return paragraph


def _heading_level(style: WordStyle) -> int:
    if named := re.fullmatch(r"title|(?:heading|标题) ?([1-9])", style.name):
        return min(int(named[1] or 1), 6)
    outline = integer(style.setting("outlineLvl").get("val"), 9)
    return min(outline + 1, 6) if 0 <= outline < 9 else 0


def _answer(form_field: Element) -> str:
    """Return what a form's tick box or list shows, which is in no run."""
    if (box := form_field.find("checkBox")) is not None:
        state = child(box, "default" if box.find("checked") is None else "checked")
        return "☒" if is_on(state) else "☐"
    entries = dict(enumerate(form_field.findall("ddList/listEntry")))
    return entries.get(integer(value(form_field, "ddList/result")), NOTHING).get("val", "")
