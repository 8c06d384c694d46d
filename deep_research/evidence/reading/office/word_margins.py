"""Finds what a Word file shows in its margins: headers, footers, watermarks and comments."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from deep_research.evidence.reading.office.package import TRUE, PackagePart, child, is_on


def headers_and_footers(main: PackagePart) -> list[PackagePart]:
    """Return each header and footer that is shown. Word also keeps those that were turned off."""
    has_even = is_on(child(main.related("settings").root, "evenAndOddHeaders"))
    # A section inherits each kind of header or footer that it doesn't set itself.
    current: dict[tuple[str, str], PackagePart] = {}
    shown: list[PackagePart] = []
    for section in main.root.findall("body//pPr/sectPr") + main.root.findall("body/sectPr"):
        for reference in section:
            if reference.tag in ("headerReference", "footerReference"):
                pages = reference.get("type", "default")
                current[reference.tag, pages] = main.target(reference.get("r:id"))
        is_used = {"first": is_on(child(section, "titlePg")), "even": has_even}
        shown += (part for (_, pages), part in current.items() if is_used.get(pages, True))
    return sorted(dict.fromkeys(shown), key=lambda part: part.root.tag != "hdr")


def watermarks(header: PackagePart) -> Iterator[str]:
    """Yield the words that are drawn across the page. Word keeps them as shapes in a header."""
    return (words for shape in header.root.iter("textpath") if (words := shape.get("string")))


def open_comments(main: PackagePart) -> dict[str | None, Element]:
    """Return the comments by their ids, without the resolved ones and the replies to those."""
    states = main.related("commentsExtended").root
    resolved = {state.get("paraId") for state in states if state.get("done") in TRUE}
    resolved |= {state.get("paraId") for state in states if state.get("paraIdParent") in resolved}
    return {
        comment.get("id"): comment
        for comment in main.related("comments").root
        if not any(paragraph.get("paraId", "") in resolved for paragraph in comment.iter("p"))
    }
