"""Opens an Office file: its XML parts, the links between them, and who wrote it when."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import cast
from urllib.parse import unquote
from xml.etree.ElementTree import Element, XMLPullParser, fromstring

from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.content import Content
from deep_research.evidence.reading.dates import parse_date

NOTHING = Element("nothing")
TRUE = ("1", "true")
# What programs and their templates fill in when the writer has said nothing.
PRESETS = frozenset(
    {
        *("word document", "powerpoint presentation", "powerpoint 演示文稿", "幻灯片 1", "slide 1"),
        *("administrator", "admin", "user", "author", "microsoft office user", "windows user"),
        *("windows 用户", "微软用户", "microsoft office 用户", "python-docx", "apache poi"),
        *("2013-12-23t23:15:00z", "2013-01-27t09:14:16z", "2013-01-27t09:15:58z"),
    }
)


class Package:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._names = {name.replace("\\", "/").lower(): name for name in archive.names}
        self._parts: dict[str, PackagePart] = {}

    def part(self, name: str) -> "PackagePart":
        return self._parts.setdefault(name, PackagePart(self, name))

    def data(self, name: str) -> bytes:
        """Return a part's bytes, which are empty if the part is not there."""
        stored = self._stored_name(name)
        return self._archive.read(stored) if stored else b""

    def size(self, name: str) -> int:
        stored = self._stored_name(name)
        return self._archive.size(stored) if stored else 0

    def pieces(self, name: str) -> Iterator[bytes]:
        """Yield the bytes of a part that may be too large to hold."""
        stored = self._stored_name(name)
        return self._archive.pieces(stored) if stored else iter(())

    def _stored_name(self, name: str) -> str | None:
        return self._names.get(name.lower()) or self._names.get(unquote(name).lower())

    def main(self, usual_name: str) -> "PackagePart":
        found = self.part("").related("officeDocument")
        return self.part(usual_name) if found.root is NOTHING else found

    def described(self, content: Content) -> Content:
        """Return the content with the title, author and date from the file's properties."""
        properties = self.part("").related("core-properties").root
        said = {e.tag: e.text for e in properties if e.text and e.text.lower() not in PRESETS}
        date = parse_date(said.get("modified") or said.get("created", ""))
        title, author = said.get("title", ""), said.get("creator", "")
        return replace(content, title=title, author=author, date=date)


@dataclass(frozen=True)
class PackagePart:
    package: Package
    name: str

    @cached_property
    def root(self) -> Element:
        """Return the part's root element, or NOTHING if the part is not there."""
        return _plain(fromstring(xml)) if (xml := self.package.data(self.name)) else NOTHING

    def streamed(self, tags: Sequence[str], take: Callable[[str], bool]) -> Iterator[Element]:
        """Yield the elements with these tags, emptying each after use, so that no tree is kept.

        Each run of whole elements with the first tag is offered to `take` as text. If it returns
        True, they are not parsed.
        """
        parser: XMLPullParser[Element] = XMLPullParser()
        end_tag = f"</{tags[0]}>".encode()
        rest, after_an_end = b"", False
        for piece in chain(self.package.pieces(self.name), [b""]):
            whole, end, rest = (rest + piece).rpartition(end_tag)
            xml, rest = (whole + end, rest) if end else (rest, b"")
            if not (after_an_end and end and take(xml.decode())):
                parser.feed(xml)
            after_an_end = bool(end)
            for _, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
                element.tag = _short(element.tag)
                if element.tag in tags:
                    yield element
                    element.clear()
        if self.package.size(self.name):
            parser.close()

    def related(self, kind: str) -> "PackagePart":
        return next(self.all_related(kind), self.target(None))

    def all_related(self, kind: str) -> Iterator["PackagePart"]:
        return (self.target(key) for key in self._links if self.kind_of(key) == kind)

    def kind_of(self, key: str | None) -> str:
        return self._links.get(key or "", NOTHING).get("Type", "").rpartition("/")[2]

    def target(self, key: str | None) -> "PackagePart":
        if key not in self._links:
            return self.package.part("")
        path = posixpath.join("/", posixpath.dirname(self.name), self.address(key))
        return self.package.part(posixpath.normpath(path).lstrip("/"))

    def address(self, key: str | None) -> str:
        return self._links.get(key or "", NOTHING).get("Target", "")

    @cached_property
    def _links(self) -> dict[str, Element]:
        folder, name = posixpath.split(self.name)
        links = self.package.part(posixpath.join(folder, "_rels", f"{name}.rels")).root
        return {link.get("Id", ""): link for link in links}


def child(parent: Element, path: str) -> Element:
    found = parent.find(path)
    return NOTHING if found is None else found


def value(parent: Element, path: str, default: str = "") -> str:
    return child(parent, path).get("val", default)


def is_on(switch: Element) -> bool:
    return switch is not NOTHING and switch.get("val") not in ("0", "false", "off")


def integer(text: str | None, default: int = 0) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


def _plain(root: Element) -> Element:
    """Strip the namespaces, which are all that tells Strict files from the usual ones."""
    for element in root.iter():
        element.tag = _short(element.tag)
        if element.attrib:
            element.attrib = {_short(name): text for name, text in element.items()}
    for parent in root.findall(".//AlternateContent/.."):
        parent[:] = list(_chosen(parent))
    return root


@cache
def _short(name: str) -> str:
    namespace, _, local = name.rpartition("}")
    return f"r:{local}" if namespace.endswith("/relationships") and local.islower() else local


def _chosen(parent: Element) -> Iterator[Element]:
    """Yield the children, taking only the first of alternatives written for new and old programs."""
    for element in parent:
        if element.tag == "AlternateContent":
            yield from _chosen(child(element, "*"))
        else:
            yield element
