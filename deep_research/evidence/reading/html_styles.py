"""Finds how a page's style sheets make each element look: hidden, struck out, raised or apart.

Only selectors made of tags, classes and ids are followed. What any rule may show is not hidden.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from deep_research.evidence.reading.html_tree import Element, classes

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
OFF_THE_SCREEN = re.compile(r"(?<![\w-])(?:left|top)\s*:\s*-(?:9{3,}|\d{5,})px")
PART = r"(?:\w*+(?:[.#][\w-]++)++|\w++)"
SELECTOR = re.compile(rf"{PART}(?:(?: > | ){PART}){{0,5}}")
NAME = re.compile(r"[.#]?[\w-]+")
NEGATION = re.compile(r":not\([^()]*\)")
ALWAYS = re.compile(r"\s*@(?:layer\b.*|media\s+(?:only\s+)?(?:screen|all)\s*)", re.S)
MOST_RULES, DEEPEST = 50, 40
"""A name is tried against this many rules, and an element against this many of its ancestors."""


def styled_elements(root: Element) -> Iterator[tuple[Element, set[str]]]:
    rules = _Rules(root)
    for element in root.xpath("//body//*[@class or @id or @style or @hidden or self::dialog]"):
        looks, own = rules.looks_of(element), _looks(element.get("style", ""))
        if "shown" in looks | own or SHOWN_SOMETIMES.search(element.get("class", "")):
            looks.discard("hidden")
        if element.get("hidden") not in (None, "until-found") or classes(element) & ORNAMENTS:
            looks.add("hidden")
        is_closed = element.tag == "dialog" and element.get("open") is None
        if is_closed or OFF_THE_SCREEN.search(element.get("style", "")):
            looks.add("hidden")
        if looks := (looks | own) - {"shown"}:
            yield element, looks


class _Rules:
    """These are the rules that hold on any screen, by the last class or id in their selectors."""

    def __init__(self, root: Element) -> None:
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._in_context: dict[str, list[tuple[list[str], set[str]]]] = defaultdict(list)
        self._names = cache(_names)
        for name, look in UTILITY_CLASSES.items():
            self._by_name[f".{name}"].add(look)
        for sheet in root.xpath("//style[not(ancestor::noscript)]"):
            media = sheet.get("media", "all").lower().replace(" ", "").split(",")
            is_always = "all" in media or "screen" in media
            for selector, looks, is_nested in _rules_in(sheet.text or ""):
                self._add(selector, looks, is_always and not is_nested)

    def looks_of(self, element: Element) -> set[str]:
        looks: set[str] = set()
        for name in self._names(element):
            looks.update(self._by_name.get(name, ()))
            for parts, given in self._in_context.get(name, ())[:MOST_RULES]:
                if not given <= looks and self._matches(element, parts):
                    looks |= given
        return looks

    def _add(self, selector: str, looks: set[str], is_always: bool) -> None:
        parts = selector.replace(">", " > ").split()
        last = NEGATION.sub("", selector).replace(">", " ").split()[-1:]
        names = re.findall(r"[.#][\w-]+", "".join(last))
        if names and is_always and SELECTOR.fullmatch(" ".join(parts)):
            if parts == names:
                self._by_name[selector] |= looks
                return
            self._in_context[names[-1]].append((parts, looks))
        # In some state, which is enough. But a class that is there to hide goes when it is shown.
        for name in names if "shown" in looks else ():
            if parts == names or UTILITY_CLASSES.get(name[1:]) != "hidden":
                self._by_name[name].add("shown")

    def _matches(self, element: Element, parts: Sequence[str]) -> bool:
        """Each part takes the nearest ancestor that fits. That may miss a match, but invents none."""
        around = islice(element.iterancestors(), DEEPEST)
        candidates: Iterator[Element] = iter([element])
        for part in reversed(parts):
            if part == ">":
                candidates = islice(around, 1)
                continue
            wanted = set(NAME.findall(part))
            if not any(wanted <= self._names(candidate) for candidate in candidates):
                return False
            candidates = around
        return True


def _names(element: Element) -> set[str]:
    return {element.tag, f"#{element.get('id')}", *(f".{name}" for name in classes(element))}


def _rules_in(css: str) -> Iterator[tuple[str, set[str], bool]]:
    """Yield each selector with its looks, and whether it stands under a condition."""
    css = re.sub(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->", "", css)
    opened: list[tuple[str, bool]] = []
    for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", css):
        if brace == "{":
            outer, is_nested = opened[-1] if opened else ("@layer", False)
            opened.append((text.rpartition(";")[2], is_nested or not ALWAYS.fullmatch(outer)))
        elif opened:
            selectors, is_nested = opened.pop()
            if looks := _looks(text):
                yield from ((one.strip(), looks, is_nested) for one in selectors.split(","))


def _looks(style: str) -> set[str]:
    style = style.lower()
    return {name for name, pattern in LOOKS.items() if pattern.search(style)} if style else set()
