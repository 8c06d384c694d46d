"""Reads a Word file with each note and link kept at its place in the text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from xml.etree.ElementTree import Element

from deep_research.evidence.document import Block
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.docx import Story, WordParagraph, read_docx
from deep_research.evidence.reading.office.text_runs import Look, TextRun

NOTES = ("footnoteReference", "endnoteReference")
LINK = re.compile("\ue001([^\ue001\ue002]*)\ue002([^\ue003]*)\ue003")
"""This matches a link as this reader marks it. The groups are its words and its address."""
CAPTION = "\ue004"
"""This character begins a paragraph that is in the style of captions."""
ADDED = "_DeepResearchAdded"
"""Each paragraph that our export adds to a report has a hidden bookmark whose name begins so."""
_CITED_PAGES = re.compile(r"(?<=\d\])\s?(?:pp?\.|slides?|rows?)?\s?\d[\d\s,–-]*(?=\[|$)")


def read_cited_docx(data: bytes) -> Content:
    """Read a Word file so that a note is cited as `[^f2]`, and is a block that starts `[^f2]: `."""
    return read_docx(Archive(data), _CitingStory)


class _CitingStory(Story):
    _in_link = False
    _bookmarked: Mapping[str, str] = {}
    """This maps each bookmark to the note that a cross-reference to it cites again."""

    def blocks(self, parent: Element) -> list[Block]:
        if parent.tag == "body":
            self._bookmarked = dict(_bookmarked_notes(parent))
        return super().blocks(parent)

    def _paragraph(self, element: Element) -> list[Block]:
        names = (mark.get("name", "") for mark in element.findall("bookmarkStart"))
        if any(name.startswith(ADDED) for name in names):
            return []
        blocks = super()._paragraph(element)
        if blocks and blocks[0].kind == "paragraph" and self._is_caption(element):
            blocks[0] = replace(blocks[0], text=CAPTION + blocks[0].text)
        return blocks

    def _cited_again(self) -> str:
        words = self._fields[-1].code.split() if self._fields else []
        return self._bookmarked.get(words[1], "") if words[1:] and "REF" in words[0] else ""

    def _inline(self, parent: Element, found: WordParagraph) -> None:
        start = len(found.spans)
        super()._inline(parent, found)
        if parent.tag == "hyperlink" and (address := self.part.address(parent.get("r:id"))):
            found.spans[start:] = _linked(found.spans[start:], address)
        if parent.tag == "p":
            found.spans[:] = _without_cited_pages(found.spans)

    def _write(self, text: str, look: Look, found: WordParagraph) -> None:
        field = self._fields[-1] if self._fields else None
        if field and field.in_result and "HYPERLINK" in field.code and not self._in_link:
            self._in_link = True
            found.spans.append(TextRun("\ue001"))
        if not self._cited_again():
            super()._write(text, look, found)

    def _end_field(self, found: WordParagraph) -> None:
        known = len(found.links)
        found.spans.append(TextRun(self._cited_again()))
        super()._end_field(found)
        if self._in_link:
            self._in_link = False
            address = "".join(link for link in found.links[known:] if "://" in link)
            found.spans.append(TextRun(f"\ue002{address}\ue003"))

    def _run(self, run: Element, found: WordParagraph) -> None:
        super()._run(run, found)
        notes = (e for e in run if e.tag in NOTES)
        if self.styles.of_run(run, found.style)[0] != "gone":
            found.spans += (TextRun(_label(note)) for note in notes)

    def _note(self, reference: Element) -> list[Block]:
        text = " ".join(block.written() for block in super()._note(reference))
        return [Block("note", f"{_label(reference)}: {text}")] if text else []


def _bookmarked_notes(body: Element) -> Iterator[tuple[str, str]]:
    names: list[str] = []
    for element in body.iter():
        if element.tag == "bookmarkStart":
            names.append(element.get("name", ""))
        elif element.tag in (*NOTES, "t"):
            yield from ((name, _label(element)) for name in names if element.tag != "t")
            names = []


def _without_cited_pages(spans: Sequence[TextRun]) -> list[TextRun]:
    """Drop the pages from a raised `[1]12-15`, which would otherwise be read as a power."""
    kept: list[TextRun] = []
    for look, group in groupby((span for span in spans if span.text), lambda span: span.look):
        runs = list(group)
        text = "".join(run.text for run in runs)
        is_cited = look == "raised" and text.lstrip().startswith("[")
        kept += [TextRun(_CITED_PAGES.sub("", text), look)] if is_cited else runs
    return kept


def _label(note: Element) -> str:
    return f"[^{note.tag[0]}{note.get('id')}]"


def _linked(spans: Sequence[TextRun], address: str) -> list[TextRun]:
    words = (s._replace(look="plain") if s.look == "raised" else s for s in spans)
    return [TextRun("\ue001"), *words, TextRun(f"\ue002{address}\ue003")]
