"""Writes out the icons in tables and lists, where a tick or a cross is the whole answer."""

import re

from deep_research.evidence.reading.html_tree import Element, set_text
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
    """Replace each icon with its label, or with the sign that it is named after."""
    for icon in root.xpath(ICONS):
        if icon.tag != "svg" and icon.text_content().strip():
            continue
        if text := _label(icon) or _sign(icon):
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


def _sign(icon: Element) -> str:
    if icon.get("alt"):  # A cell with no other text is given this.
        return ""
    names = " ".join(icon.xpath("@class | use/@*")) + f" /{icon.get('data-icon', '')}"
    names += f" /{icon.get('src', '').rpartition('/')[2][:40]}"
    return next((sign for sign, name in SIGNS.items() if name.search(names)), "")
