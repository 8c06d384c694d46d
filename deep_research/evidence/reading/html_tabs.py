"""Gives the panel of each tab its name, so that a monthly price is not taken for a yearly one."""

from collections.abc import Iterator
from itertools import islice

from deep_research.evidence.reading.content import line
from deep_research.evidence.reading.html_tree import Element, flat_text, set_text

# Material for MkDocs and Layui mark their lists of tabs only by class.
CLASSED_LISTS = "//*[contains(@class, 'tabbed-labels') or contains(@class, 'layui-tab-title')]"
TABS = (
    "//*[@role='tab' or (@data-toggle | @data-bs-toggle)[. = 'tab' or . = 'pill']"
    f" or self::button[@aria-expanded]] | {CLASSED_LISTS}/*"
    " | //ul[contains(concat(@class, ../@class, ../@id), 'tabs')]/li/a[starts-with(@href, '#')]"
)
POINTERS = ("aria-controls", "data-bs-target", "data-target", "href")


def name_panels(root: Element) -> set[Element]:
    """Make each panel a definition of its tab's name, and return the panels."""
    tabs = root.xpath(TABS)
    named = dict(_by_order(root)) | dict(_by_id(root, tabs)) if tabs else {}
    for panel, tab in named.items():
        definitions = panel.makeelement("dl")
        definitions.extend([term := panel.makeelement("dt"), body := panel.makeelement("dd")])
        term.text, body.text, panel.text = line(flat_text(tab)), line(panel.text or "") + " ", None
        body.extend(list(panel))
        panel.append(definitions)
        for name in ("style", "aria-hidden"):  # The article's finder would pass over it.
            panel.attrib.pop(name, None)
    used = set(named.values())
    for tab in tabs:
        if tab in used and next(tab.iterancestors("h2", "h3", "h4"), None) is None:
            set_text(tab, "")
        elif tab.tag == "button" and tab.get("aria-selected") == "true":
            tab.tag = "p"  # The page has only the chosen tab's content, which follows.
    return set(named)


def _by_id(root: Element, tabs: list[Element]) -> Iterator[tuple[Element, Element]]:
    """Yield each panel with the tab that points to it, or that it points to."""
    targets = {x.get("id"): x for x in root.xpath("//*[@id]")} if tabs else {}
    labelled = {x.get("aria-labelledby"): x for x in root.xpath("//*[@aria-labelledby]")}
    for tab in tabs:
        found = [targets.get(tab.get(name, "").removeprefix("#")) for name in POINTERS]
        panel = next((x for x in [*found, labelled.get(tab.get("id"))] if x is not None), None)
        if panel is None or panel is tab or panel in tab.iterancestors():
            continue
        # A button that expands something is an accordion's only if that is a region, not a menu.
        if (
            "aria-expanded" not in tab.attrib
            or tab.tag != "button"
            or panel.get("role") in ("region", "tabpanel")
        ):
            yield panel, tab


def _by_order(root: Element) -> Iterator[tuple[Element, Element]]:
    """Yield each panel with its tab, where a list of tabs is beside just as many panels."""
    for tab_list in root.xpath(CLASSED_LISTS):
        tabs, panels = tab_list.xpath("*"), tab_list.xpath("following-sibling::*[1]/*")
        if len(panels) == len(tabs):
            yield from zip(panels, tabs, strict=True)
    for tab_list in root.xpath("//*[@role='tablist']"):
        tabs = tab_list.xpath(".//*[@role='tab']")
        for around in islice([tab_list, *tab_list.iterancestors()], 3):
            beside = "following-sibling::*[position() <= $count]"
            path = f"({beside} | {beside}/*)[@role='tabpanel']"
            if len(panels := around.xpath(path, count=len(tabs))) == len(tabs):
                yield from zip(panels, tabs, strict=True)
                break
