"""Leaves in a page what the eye sees: nothing hidden or struck out, and a raised 6 as a power."""

import re
from collections import defaultdict
from collections.abc import Iterator

from deep_research.evidence.reading.content import lowered, raised
from deep_research.evidence.reading.html_gaps import keep_apart
from deep_research.evidence.reading.html_icons import write_icons
from deep_research.evidence.reading.html_tabs import name_panels
from deep_research.evidence.reading.html_tree import Element, classes, set_text, size, text_before
from deep_research.evidence.reading.mathml import write_formulas

NOT_TEXT = ("script", "style", "svg", "template", "iframe", "select", "textarea", "rt", "rp")
# What documentation tools put beside headings and code.
ORNAMENTS = {"headerlink", "mw-editsection", "id_link", "linenos", "lineno", "linenodiv"}
LOOKS = {
    "hidden": re.compile(
        r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all)"
    ),
    "shown": re.compile(r"(?<![\w-])(?:display\s*:\s*+(?!none)|visibility\s*:\s*visible)"),
    "tiny": re.compile(r"font-size\s*:\s*0[a-z]*\s*(?:[;!]|$)"),
    "del": re.compile(r"text-decoration[\w-]*\s*:[^;]{0,80}line-through"),
    "sup": re.compile(r"vertical-align\s*:\s*super"),
    "row": re.compile(r"display\s*:\s*(?:inline-)?(?:flex|grid|table-row)"),
    "box": re.compile(
        r"display\s*:\s*(?:block|table-cell)|float\s*:\s*(?:left|right)"
        r"|(?<![\w-])(?:width|(?:margin|padding)-(?:left|right))\s*:\s*(?:[4-9]|[1-9]\d|[1-3]r?em)"
    ),
    "sub": re.compile(r"vertical-align\s*:\s*sub\b"),
}
# Frameworks, and sites that follow them, define these in style sheets that are not part of the page.
UTILITY_CLASSES = {
    **dict.fromkeys(("hidden", "hide", "invisible", "d-none", "is-hidden", "ng-hide"), "hidden"),
    **dict.fromkeys(("layui-hide", "uk-hidden", "u-hidden", "display-none", "w3-hide"), "hidden"),
    **dict.fromkeys(("line-through", "text-decoration-line-through", "strikethrough"), "del"),
    **dict.fromkeys(("align-super", "sup", "superscript"), "sup"),
    **dict.fromkeys(("flex", "inline-flex", "grid", "d-flex", "d-inline-flex"), "row"),
    **dict.fromkeys(("block", "d-block"), "box"),
}
# As in `hidden md:block` and `d-none d-lg-flex`, which hide a thing only on a small screen.
SHOWN_SOMETIMES = re.compile(r"(?::|\bd-(?:sm|md|lg|x+l)-)(?:block|flex|grid|inline|table|visible)")
PRICE_LENGTH = 20
SIMPLE_SELECTOR = re.compile(r"\w*[.#][\w-]+")


def keep_what_shows(root: Element) -> None:
    """Remove what is hidden or struck out, and tag text that a style raises or lowers."""
    from lxml import etree

    scripted = root.find(".//script") is not None
    write_formulas(root)
    write_icons(root)
    panels = name_panels(root)
    styled = list(_styled(root))
    etree.strip_elements(root, *NOT_TEXT, with_tail=False)
    whole = size(root)
    for element, looks in styled:
        if "hidden" in looks or ("tiny" in looks and not len(element)):
            # A script shows the article once it has loaded, or a tab once it is chosen.
            is_panel = element in panels or element.get("role") == "tabpanel"
            if not is_panel and not (scripted and size(element) > whole / 2):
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


def _styled(root: Element) -> Iterator[tuple[Element, set[str]]]:
    rules = _rules(root)
    for element in root.xpath("//body//*[@class or @id or @style or @hidden]"):
        names = [f"#{element.get('id')}", *(f".{name}" for name in classes(element))]
        names += [element.tag + name for name in names]
        looks = set().union(*(rules.get(name, ()) for name in names))
        own = _looks(element.get("style", ""))
        if "shown" in looks | own or SHOWN_SOMETIMES.search(element.get("class", "")):
            looks.discard("hidden")
        if element.get("hidden") not in (None, "until-found") or classes(element) & ORNAMENTS:
            looks.add("hidden")
        if looks := (looks | own) - {"shown"}:
            yield element, looks


def _rules(root: Element) -> dict[str, set[str]]:
    """Return the looks that the page's own style sheets give each class or id, on any screen."""
    rules: dict[str, set[str]] = defaultdict(set)
    for name, look in UTILITY_CLASSES.items():
        rules[f".{name}"].add(look)
    sheets = root.xpath(
        "//style[not(@media) or @media='all' or @media='screen'][not(ancestor::noscript)]"
    )
    css = re.sub(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->", "", "".join(x.text or "" for x in sheets))
    opened: list[str] = []
    for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", css):
        if brace == "{":
            opened.append(text.rpartition(";")[2])
        elif opened:
            selectors, looks = opened.pop(), _looks(text)
            for selector in map(str.strip, selectors.split(",")) if looks else ():
                if not opened and SIMPLE_SELECTOR.fullmatch(selector):
                    rules[selector] |= looks
                elif "shown" in looks:  # In some state, which is enough.
                    for name in re.findall(r"[.#][\w-]+", selector):
                        rules[name].add("shown")
    return rules


def _looks(style: str) -> set[str]:
    style = style.lower()
    return {name for name, pattern in LOOKS.items() if pattern.search(style)} if style else set()
