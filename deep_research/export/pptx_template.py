"""Makes a presentation with no slides, in our own design or in that of the user's deck."""

import io
import zipfile
from typing import Any

import pptx
from lxml import etree
from pptx.opc.constants import CONTENT_TYPE
from pptx.opc.constants import RELATIONSHIP_TYPE as RELATION
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.package import Package
from pptx.util import Pt

from deep_research.core import templates
from deep_research.errors import InputError
from deep_research.export.chart_svg import COLORS
from deep_research.export.layout import Layout
from deep_research.export.pptx_design import Design, design_of
from deep_research.messages import Message

_MAX_UNPACKED = 1000 * 2**20
_EAST_ASIAN_FONTS = {"ja": "Yu Gothic", "ko": "Malgun Gothic"}
_KEPT_PARTS = (
    RELATION.SLIDE_MASTER,
    RELATION.THEME,
    RELATION.TABLE_STYLES,
    RELATION.FONT,
    RELATION.PRES_PROPS,
)
_KEPT_SETTINGS = ("sldMasterIdLst", "sldSz", "notesSz", "embeddedFontLst", "defaultTextStyle")


def empty_deck(layout: Layout, template: bytes | None) -> tuple[Any, Design]:
    """Return a presentation, and where things go on its slides."""
    if template is None:
        deck = _our_deck(layout)
        return deck, design_of(deck, None)
    try:
        with zipfile.ZipFile(io.BytesIO(template)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
                raise InputError(Message("export_large_deck", size=_MAX_UNPACKED >> 20))
        part: Any = Package.open(io.BytesIO(template)).main_document_part
        part._content_type = CONTENT_TYPE.PML_PRESENTATION_MAIN  # A .potx differs only in this.
        vars(part).pop("content_type", None)  # The library has cached the old one.
        deck = part.presentation
        # The library would keep `deck.slides`, and go on adding to the list that is about to go.
        examples = map(part.related_slide, deck.element.xpath("p:sldIdLst/p:sldId/@r:id"))
        design = design_of(deck, list(examples))
        _keep_only_looks(deck)
        return deck, design
    except InputError:
        raise
    except Exception as error:  # Each layer of the file has its own ways to fail.
        raise InputError(Message("export_bad_deck")) from error


def _our_deck(layout: Layout) -> Any:
    """Restyle the library's own deck, which has all the parts that PowerPoint expects."""
    deck: Any = pptx.Presentation()
    _keep_only_looks(deck)
    deck.slide_width, deck.slide_height = Pt(960), Pt(540)
    del deck.element.sldSz.attrib["type"]
    for unused in list(deck.slide_layouts)[2:]:
        deck.slide_layouts.remove(unused)
    _restyle(deck.slide_master.element, "master")
    for each in deck.slide_layouts:
        _restyle(each.element, "layout", name=each.name)
    deck.slide_layouts[0].element.set("showMasterSp", "0")
    chinese = "Microsoft JhengHei" if layout.traditional else "Microsoft YaHei"
    font = _EAST_ASIAN_FONTS.get(layout.language.lower()[:2], chinese)
    part = deck.slide_master.part.part_related_by(RELATION.THEME)
    theme = parse_xml(part.blob)
    _restyle(theme.find(qn("a:themeElements")), "theme", colors=COLORS, east_asian_font=font)
    part.blob = etree.tostring(theme, encoding="UTF-8", standalone=True)
    return deck


def _restyle(element: Any, template: str, **values: object) -> None:
    """Replace those of the element's children that the template has."""
    for child in list(parse_xml(templates.render(f"slides/{template}.xml.j2", **values).strip())):
        element.replace(element.find(child.tag), child)


def _keep_only_looks(deck: Any) -> None:
    """Drop the slides and all that tells of them: sections, comments, the preview and properties."""
    package = deck.part.package
    for owner, kept in (
        (package._rels, (RELATION.OFFICE_DOCUMENT,)),
        (deck.part.rels, _KEPT_PARTS),
    ):
        for key in [key for key, relation in owner.items() if relation.reltype not in kept]:
            owner.pop(key)
    deck.element[:] = [e for e in deck.element if etree.QName(e).localname in _KEPT_SETTINGS]
    for relation in deck.part.rels.values():
        if relation.reltype == RELATION.PRES_PROPS:  # These may name slides to be shown.
            relation.target_part.blob = f"<p:presentationPr {nsdecls('p')}/>".encode()
    for master in deck.slide_masters:
        for page in (master, *master.slide_layouts):
            # A button that leads to a slide would keep that slide in the file.
            for key in [key for key, r in page.part.rels.items() if r.reltype == RELATION.SLIDE]:
                page.part.rels.pop(key)
                for link in page.element.xpath(f".//*[@r:id='{key}']"):
                    link.getparent().remove(link)
