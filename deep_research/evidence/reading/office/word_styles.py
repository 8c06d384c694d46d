"""Works out the formatting of a Word paragraph or run, both its own and that of its styles."""

from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from deep_research.evidence.reading.office.package import NOTHING, child, is_on, value
from deep_research.evidence.reading.office.text_runs import Look


@dataclass(frozen=True)
class WordStyle:
    id: str = ""
    name: str = ""
    paragraph: dict[str, Element] = field(default_factory=dict)
    run: dict[str, Element] = field(default_factory=dict)

    def over(self, base: "WordStyle") -> "WordStyle":
        paragraph = base.paragraph | self.paragraph
        return WordStyle(self.id, self.name, paragraph, base.run | self.run)

    def setting(self, name: str) -> Element:
        return self.paragraph.get(name, NOTHING)


class WordStyles:
    def __init__(self, root: Element) -> None:
        self._defined = {style.get("styleId", ""): style for style in root.findall("style")}
        self._resolved = {"": WordStyle()}
        usual = root.findall("style[@type='paragraph'][@default]")
        self._usual = next((s.get("styleId", "") for s in usual if s.get("default") != "0"), "")

    def named(self, key: str) -> WordStyle:
        if key not in self._resolved:
            element = self._defined.get(key, NOTHING)
            own = WordStyle(
                key, value(element, "name", key).lower(), _settings(element), _looks(element)
            )
            self._resolved[key] = own  # Already, as a style may be based on itself.
            self._resolved[key] = own.over(self.named(value(element, "basedOn")))
        return self._resolved[key]

    def of_paragraph(self, paragraph: Element) -> WordStyle:
        base = self.named(value(child(paragraph, "pPr"), "pStyle", self._usual))
        return WordStyle(base.id, base.name, _settings(paragraph)).over(base)

    def of_run(self, run: Element, paragraph: WordStyle) -> tuple[Look, str]:
        """Return how the run looks, and its font."""
        own = _looks(run)
        character = self.named(own.get("rStyle", NOTHING).get("val", "")).run
        looks = paragraph.run | character | own
        fonts = (layer.get("rFonts", NOTHING) for layer in (own, character, paragraph.run))
        font = next(filter(None, (f.get("ascii") or f.get("asciiTheme") for f in fonts)), "")
        for name in looks.keys() & {"strike", "dstrike", "vanish"}:
            # Word lets a character style undo these by repeating its paragraph's style.
            twice = all(is_on(layer.get(name, NOTHING)) for layer in (character, paragraph.run))
            if is_on(looks[name]) and (name in own or name == "dstrike" or not twice):
                return "gone", font
        align = looks.get("vertAlign", NOTHING).get("val")
        if align == "superscript":
            return "raised", font
        return "lowered" if align == "subscript" else "plain", font


def _settings(owner: Element) -> dict[str, Element]:
    # A list and the level in it are inherited apart.
    settings = child(owner, "pPr")
    return {setting.tag: setting for setting in (*settings, *child(settings, "numPr"))}


def _looks(owner: Element) -> dict[str, Element]:
    return {look.tag: look for look in child(owner, "rPr")}
