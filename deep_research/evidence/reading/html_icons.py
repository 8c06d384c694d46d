"""Writes out the icons in tables and lists, where a tick or a cross is the whole answer."""

import re

from deep_research.evidence.reading.html_tree import Element, set_text
from deep_research.evidence.reading.svg_shapes import sign_drawn
from deep_research.evidence.text import clean

ICONS = (
    "//*[self::svg or self::i or self::span or self::img or self::input[@type='checkbox']]"
    "[ancestor::td or ancestor::li or ancestor::dd or ancestor::*[@role='cell']]"
    "[not(ancestor::a or ancestor::button or ancestor::svg or ancestor::pre)]"
)
# These are the names that icon sets use, as in `fa-check` and `bi-x-circle`.
SIGNS = {
    "✗": re.compile(
        r"[-#/_](?:x(?!-(?:\d|auto|\[))|xmark|times|cross|close|remove|no(?=\.))(?:$|[-_.\s])"
    ),
    "✓": re.compile(r"[-#/_](?:check|checkmark|tick|ok|yes)(?:$|[-_.\s])"),
}


def write_icons(root: Element) -> None:
    """Replace each icon with its label, or with the sign that it is named after or shows."""
    drawings = {f"#{x.get('id')}": x for x in root.xpath("//svg/descendant-or-self::*[@id]")}
    for icon in root.xpath(ICONS):
        if icon.tag != "svg" and icon.text_content().strip():
            continue
        if text := _label(icon) or _sign(icon) or _drawn(icon, drawings):
            looks = {name: icon.get(name) for name in ("class", "style", "hidden")}
            set_text(icon, f" {text} ")
            # It may be one of two icons, of which a style shows only one.
            icon.attrib.update(
                {name: clean(value) for name, value in looks.items() if value is not None}
            )


def _label(icon: Element) -> str:
    if icon.tag == "input":
        return "☑" if "checked" in icon.attrib else "☐"
    if icon.get("aria-hidden") == "true":
        return ""
    return str(icon.get("aria-label") or icon.findtext("title") or icon.get("title", "")).strip()


def _drawn(icon: Element, drawings: dict[str, Element]) -> str:
    """Return the sign that an SVG shows. An unknown one that is all of its cell leaves a mark."""
    if icon.tag != "svg":
        return ""
    used = (drawings[name] for name in icon.xpath("use/@*") if name in drawings)
    cell = next(icon.iterancestors("td"), None)
    is_alone = cell is not None and not cell.text_content().strip()
    return sign_drawn(next(used, icon)) or ("\ufffd" if is_alone else "")


def _sign(icon: Element) -> str:
    if icon.get("alt"):  # A cell with no other text is given this.
        return ""
    names = " ".join(icon.xpath("@class | use/@*")) + f" /{icon.get('data-icon', '')}"
    names += f" /{icon.get('src', '').rpartition('/')[2][:40]}"
    return next((sign for sign, name in SIGNS.items() if name.search(names)), "")
