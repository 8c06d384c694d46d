"""Puts together a page whose server sent its parts late, each with a script that places it."""

import re

from deep_research.evidence.reading.html_tree import Element, parse

# React ends the stand-in for a late part, such as "Loading…", with this comment.
END_COMMENT, END_TAG = "<!--/$-->", '<template class="end-of-stand-in"></template>'
TWO_IDS = re.compile(r"""\(\s*["']([^"'\s]{1,80})["']\s*,\s*["']([^"'\s]{1,80})["']""")


def parse_streamed(markup: str) -> Element:
    """Return the root of the page as it is once all its parts have arrived."""
    root = parse(markup.replace(END_COMMENT, END_TAG))
    for shadow in root.xpath("//template[@shadowrootmode]"):  # A browser shows these at once.
        shadow.tag = "div"
    places = {x.get("id"): x for x in root.xpath("//template[@id]")}
    if not places:
        return root
    parts = {x.get("id"): x for x in root.xpath("//*[@id][@hidden or ../@hidden or ../../@hidden]")}
    for script in root.xpath("//script/text()"):
        for first, second in TWO_IDS.findall(script):
            for place, part in ((first, second), (second, first)):
                if place != part and place in places and part in parts:
                    _move(parts.pop(part), places.pop(place), replaces=place == first)
    return root


def _move(part: Element, place: Element, replaces: bool) -> None:
    """Move the part's content to its place, where it `replaces` a stand-in or fills a hole."""
    if part is place or part in place.iterancestors():
        return
    if replaces:
        stand_in: list[Element] = []
        for element in place.itersiblings():
            if element.get("class") == "end-of-stand-in":
                place.tail = None
                for each in stand_in:
                    each.clear()
                    each.tag = "template"
                break
            stand_in.append(element)
    place.clear(keep_tail=True)
    place.text, part.text = part.text, None
    place.extend(list(part))
    place.drop_tag()
