"""Counts the paragraphs of Word's lists, whose numbers a file doesn't store."""

import re
from collections import defaultdict
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from deep_research.evidence.reading.office.list_numerals import numeral
from deep_research.evidence.reading.office.package import NOTHING, child, integer, is_on, value
from deep_research.evidence.reading.office.symbol_fonts import drawn
from deep_research.evidence.reading.office.word_styles import WordStyle, WordStyles


@dataclass(frozen=True)
class _List:
    levels: dict[int, Element]
    counts: dict[int, int]
    """All lists of one definition share their counts, since each goes on from the last."""
    starts: dict[int, int]
    restarts: set[int]
    """These levels start anew when this list first uses them."""


class Numbering:
    def __init__(self, root: Element, styles: WordStyles) -> None:
        self._styles = styles
        self._definitions = {e.get("abstractNumId", ""): e for e in root.findall("abstractNum")}
        self._uses = {e.get("numId", ""): e for e in root.findall("num")}
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._lists = {key: self._list(use) for key, use in self._uses.items()}

    def count(self, style: WordStyle) -> str | None:
        """Count one paragraph and return its label: empty for a bullet, None if it is in no list."""
        key = style.setting("numId").get("val", "0")
        if key not in self._lists:
            return None if key == "0" else ""
        found = self._lists[key]
        linked = (n for n, level in found.levels.items() if value(level, "pStyle") == style.id)
        depth = integer(style.setting("ilvl").get("val"), next(linked, 0) if style.id else 0)
        level = found.levels.get(depth, NOTHING)
        _advance(found, depth)
        if value(level, "numFmt") == "bullet":
            return ""

        def written(place: re.Match[str]) -> str:
            n = int(place[1]) - 1
            form = value(found.levels.get(n, NOTHING), "numFmt")
            if is_on(child(level, "isLgl")) and form != "decimalZero":
                form = "decimal"
            return numeral(found.counts.get(n, found.starts.get(n, 0)), form)

        return drawn(re.sub(r"%([1-9])", written, value(level, "lvlText")), "").strip() or None

    def _list(self, use: Element) -> _List:
        definition = self._definition(use)
        if link := value(definition, "numStyleLink"):
            key = self._styles.named(link).setting("numId").get("val", "")
            definition = self._definition(self._uses.get(key, NOTHING))
        defined = (*definition.findall("lvl"), *use.findall("lvlOverride/lvl"))
        levels = {integer(level.get("ilvl")): level for level in defined}
        starts = {n: integer(value(level, "start")) for n, level in levels.items()}
        anew = {
            integer(override.get("ilvl")): integer(value(override, "startOverride"))
            for override in use.findall("lvlOverride[startOverride]")
        }
        return _List(levels, self._counts[definition], starts | anew, set(anew))

    def _definition(self, use: Element) -> Element:
        return self._definitions.get(value(use, "abstractNumId"), NOTHING)


def _advance(found: _List, depth: int) -> None:
    counts = found.counts
    if depth in found.restarts:
        found.restarts.remove(depth)
        counts.pop(depth, None)
    counts[depth] = counts[depth] + 1 if depth in counts else found.starts.get(depth, 0)
    for n, level in found.levels.items():
        if n < depth:
            counts.setdefault(n, found.starts[n])
        elif n > depth and depth < integer(value(level, "lvlRestart"), n):
            counts.pop(n, None)
