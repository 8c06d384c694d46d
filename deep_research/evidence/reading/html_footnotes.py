"""Takes the footnote marks out of a page, and finds the notes that they point to."""

import re
from urllib.parse import unquote

from deep_research.evidence.document import Block
from deep_research.evidence.reading.content import line
from deep_research.evidence.reading.html_tree import (
    BLOCKS,
    Element,
    flat_text,
    set_text,
    size,
    web_links,
)
from deep_research.evidence.reading.html_visibility import write_scripts

# Raised brackets, or the commas that are left between linked marks.
UNLINKED_MARK = re.compile(r"(?:\s*+(?:\[[^\[\]]{0,20}\]|,))+\s*")
MARK_ROLE = re.compile(r"noteref|footnote-?(?:ref|anchor)|fnref", re.I)
NOTE_TAGS = ("li", "p", "div", "aside", "dd", "td", "span", "small")
LONGEST_MARK, LONGEST_NOTE = 12, 2000


def take_notes(root: Element, base: str) -> dict[Element, Block]:
    """Take the notes out of the page, and return each by the element of its first mark.

    A cited work stays in its list, out of the prose.
    """
    targets = {x.get("id") or x.get("name"): x for x in root.xpath("//*[@id] | //a[@name]")}
    marks = [
        anchor
        for anchor in root.xpath("//a[contains(@href, '#')]")
        # A raised link to a part of another web page is an exponent, explained there.
        if _is_mark(anchor) and (_target_id(anchor) in targets or not web_links([anchor], base))
    ]
    found, taken = {}, set[Element]()
    for mark in marks:
        if not taken.isdisjoint(mark.iterancestors()):
            continue  # It leads back from a note.
        note = _note(targets.get(_target_id(mark)), mark)
        if note is not None and note not in taken:
            taken.add(note)
            found[_whole_mark(mark)] = note
    for mark in [_whole_mark(mark) for mark in marks]:
        set_text(mark, "")
    for sup in list(root.iter("sup")):
        if UNLINKED_MARK.fullmatch(sup.text_content()):
            sup.text = None
            for part in sup.iterdescendants():  # Kept, as one may be the place of a note.
                part.text = part.tail = None
    write_scripts(root)
    notes = {place: _block(note, base) for place, note in found.items()}
    for note in taken:
        set_text(note, "")
    return notes


def _target_id(anchor: Element) -> str:
    return unquote(anchor.get("href").partition("#")[2])


def _is_mark(anchor: Element) -> bool:
    if size(anchor) > LONGEST_MARK:
        return False
    roles = " ".join(anchor.get(name, "") for name in ("role", "epub:type", "class", "rel"))
    if MARK_ROLE.search(roles) or (anchor.find(".//sup") is not None and _is_all_raised(anchor)):
        return True
    if next(anchor.iterancestors("sup"), None) is not None:
        return True
    return anchor.get("href").startswith("#") and bool(
        re.fullmatch(r"\s*\[\d+\]\s*", anchor.text_content())
    )


def _is_all_raised(anchor: Element) -> bool:
    return size(anchor.find(".//sup")) == size(anchor)


def _whole_mark(anchor: Element) -> Element:
    """Return the mark together with the brackets and commas that are raised around it."""
    around = next(anchor.iterancestors("sup"), None)
    if around is None or any(map(str.isalnum, "".join(around.xpath("text()")))):
        return anchor
    return around if len(around.findall(".//a")) == 1 else anchor


def _note(target: Element | None, mark: Element) -> Element | None:
    if target is None:
        return None
    if target.tag == "dt":
        target = target.getnext()
    elif target.tag not in BLOCKS and size(target) <= LONGEST_MARK:  # Only the note's number.
        target = next(target.iterancestors(*BLOCKS), None)
    if target is None or target.tag not in NOTE_TAGS or target in mark.iterancestors():
        return None
    if size(target) > LONGEST_NOTE or target.xpath(".//cite | .//table | .//pre | .//h2 | .//h3"):
        return None
    # A link from a list of notes back into the text looks just like a mark.
    return target if _comes_after(target, mark) or target.get("role") == "doc-footnote" else None


def _comes_after(element: Element, other: Element) -> bool:
    def path(start: Element) -> list[Element]:
        return [start, *start.iterancestors()][::-1]

    for ours, theirs in zip(path(element), path(other), strict=False):
        if ours is not theirs:
            return bool(ours.getparent().index(ours) > ours.getparent().index(theirs))
    return False


def _block(note: Element, base: str) -> Block:
    for back in note.xpath(".//a[contains(@href, '#')]"):
        if not any(map(str.isalnum, back.text_content())):
            set_text(back, "")
    return Block("note", line(flat_text(note)), links=web_links(note.iter("a"), base))
