"""Leaves in a page what the eye sees: nothing hidden or struck out, and a raised 6 as a power."""

import re

from deep_research.evidence.reading.content import lowered, raised
from deep_research.evidence.reading.html_controls import tag_tables, write_fields
from deep_research.evidence.reading.html_gaps import keep_apart
from deep_research.evidence.reading.html_icons import write_icons
from deep_research.evidence.reading.html_styles import styled_elements
from deep_research.evidence.reading.html_tabs import name_panels
from deep_research.evidence.reading.html_tree import Element, set_text, size, text_before
from deep_research.evidence.reading.mathml import write_formulas

NOT_TEXT = ("script", "style", "svg", "template", "iframe", "select", "textarea", "rt", "rp")
PRICE_LENGTH = 20


def keep_what_shows(root: Element) -> None:
    """Remove what is hidden or struck out, and tag text that a style raises or lowers."""
    from lxml import etree

    scripted = root.find(".//script") is not None
    write_formulas(root)
    tag_tables(root)
    write_fields(root)
    write_icons(root)
    panels = name_panels(root)
    styled = list(styled_elements(root))
    etree.strip_elements(root, *NOT_TEXT, with_tail=False)
    whole = size(root)
    for element, looks in styled:
        if "hidden" in looks or ("tiny" in looks and not len(element)):
            # A script shows the article once it has loaded, and a tab or an answer on a click.
            is_panel = element in panels or element.get("role") == "tabpanel"
            is_shown_later = scripted and (size(element) > whole / 2 or _is_answer(element))
            if not is_panel and not is_shown_later:
                _hide(element)
        elif "del" in looks:
            _strike(element)
        elif element.tag in ("span", "font") and (place := looks & {"sup", "sub"}):
            element.tag = max(place)
    for element in list(root.iter("del", "s", "strike")):
        _strike(element)
    for button in list(root.iter("button")):
        # One that sorts a column or opens a section holds its name.
        if next(button.iterancestors("th", "dt", "h2", "h3", "h4"), None) is None:
            set_text(button, "")
    rows = {element for element, looks in styled if "row" in looks}
    keep_apart(root, rows, {element for element, looks in styled if "box" in looks})


def write_scripts(root: Element) -> None:
    """Turn superscripts and subscripts into plain text. The footnote marks must be gone already."""
    for element in reversed(list(root.iter("sup", "sub"))):
        text, before = element.text_content(), text_before(element, PRICE_LENGTH)
        if element.tag == "sub":
            set_text(element, lowered(text, before))
            continue
        written = raised(re.sub(r"^\s*\(([^()]*)\)\s*$", r"\1", text), before, element.tail or "")
        runs_on = written[-1:].isalnum() and (element.tail or "")[:1].isdigit()
        set_text(element, f"{written} " if runs_on or text[-1:].isspace() else written)


def _is_answer(element: Element) -> bool:
    """Tell whether the element follows a question, as in a list of common ones."""
    before = element.getprevious()
    if before is None or before.tag == "p" or (before.tail or "").strip():
        return False
    return bool(before.tag == "dt" or before.text_content().rstrip().endswith(("?", "？")))


def _hide(element: Element) -> None:
    if element.tag in ("td", "th") and "visibility" not in element.get("style", ""):
        element.tag = "span"  # It takes up no column.
    set_text(element, "")


def _strike(element: Element) -> None:
    following = element.getnext()
    replaced = not element.tail and following is not None and following.tag == "ins"
    before = text_before(element)
    # In `20<del>23</del><ins>24</ins>` only a part of the figure was changed.
    set_text(element, " " if before.isascii() and before.isalnum() and not replaced else "")
