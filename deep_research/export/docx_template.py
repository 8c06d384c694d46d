"""Makes an empty Word document with our styles and page, or with those of the user's template."""

import io
from copy import deepcopy
from typing import Any

import docx
from docx.document import Document
from docx.opc.constants import CONTENT_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.opc.part import PartFactory
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package
from docx.parts.document import DocumentPart
from docx.shared import Mm

from deep_research.core import templates
from deep_research.errors import InputError
from deep_research.export.docx_xml import element
from deep_research.export.layout import Layout
from deep_research.export.line_starts import NEVER_FIRST, NEVER_LAST
from deep_research.messages import Message

# Each of these is a language, the font of its text and the font of its headings.
_SIMPLIFIED = ("zh-CN", "SimSun", "SimHei")
_TRADITIONAL = ("zh-TW", "PMingLiU", "Microsoft JhengHei")
_OTHERS = {
    "ja": ("ja-JP", "Yu Gothic", "Yu Gothic"),
    "ko": ("ko-KR", "Malgun Gothic", "Malgun Gothic"),
}
# The library knows only .docx, from which .dotx differs in this name.
_DOTX = CONTENT_TYPE.WML_DOCUMENT_MAIN.replace("document.main", "template.main")
PartFactory.part_type_for[_DOTX] = DocumentPart


def empty_document(layout: Layout, template: bytes | None) -> tuple[Document, dict[str, str]]:
    """Return an empty document, and the id that each of our styles has in it.

    The ids can differ from ours: Chinese Word calls `Heading1` just `1`.
    """
    document = docx.Document()
    ours = _styles(layout)
    document.part.numbering_part.element[:] = []
    for setting in document.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")
    # The library's own settings lack this, which the standard requires.
    document.settings.element.find(qn("w:zoom")).set(qn("w:percent"), "100")
    _set_line_starts(document, _east_asian(layout)[0])
    if template is None:
        document.styles.element[:] = list(deepcopy(ours))
    else:
        try:
            _adopt(document, Package.open(io.BytesIO(template)).main_document_part)
        except Exception as error:  # Each layer of the file has its own ways to fail.
            raise InputError(Message("export_bad_template")) from error
    page = document.sections[0]
    if template is None or page.page_width is None:
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(25)
    return document, _complete(document.styles.element, ours)


def numbered_levels(document: Document, ids: dict[str, str]) -> set[int]:
    """Return the levels of heading, from 2 for a section, that a template numbers by itself."""
    styles = document.styles.element
    numbered = styles.xpath("w:style[w:pPr/w:numPr[not(w:numId/@w:val = '0')]]/@w:styleId")
    return {level for level in range(2, 7) if ids[f"Heading{level - 1}"] in numbered}


def _east_asian(layout: Layout) -> tuple[str, str, str]:
    usual = _TRADITIONAL if layout.traditional else _SIMPLIFIED
    return _OTHERS.get(layout.language.lower()[:2], usual)


def _set_line_starts(document: Document, language: str) -> None:
    spacing = document.settings.element.find(qn("w:characterSpacingControl"))
    spacing.addnext(element("w:noLineBreaksBefore", {"w:lang": language, "w:val": NEVER_FIRST}))
    spacing.addnext(element("w:noLineBreaksAfter", {"w:lang": language, "w:val": NEVER_LAST}))


def _styles(layout: Layout) -> Any:
    language = layout.language
    chinese = language.lower().startswith("zh")
    east_asian, font, heading_font = _east_asian(layout)
    styles = templates.render(
        "styles.xml.j2",
        chinese=chinese,
        memo=layout.is_memo,
        # Word checks Latin words by this one, even in a Chinese document.
        language="en-US" if chinese or language == "en" else language,
        east_asian_language=east_asian,
        east_asian_font=font,
        heading_font=heading_font,
    )
    return parse_xml(styles)


def _adopt(document: Document, theirs: Any) -> None:
    """Take over only a template's looks, so that none of its text, comments or properties leaks."""
    part = document.part
    for kind in (RELATION.STYLES, RELATION.NUMBERING, RELATION.THEME):
        for relation in (r for r in theirs.rels.values() if r.reltype == kind):
            del part.rels[next(key for key, r in part.rels.items() if r.reltype == kind)]
            part.relate_to(relation.target_part, kind)
    vars(part).pop("numbering_part", None)  # The library has cached the old one.
    sections = theirs.element.body.xpath(".//w:sectPr")
    # A section that names no header has that of the one before it.
    margins = "w:headerReference | w:footerReference"
    references = {(r.tag, r.get(qn("w:type"))): r for s in sections for r in s.xpath(margins)}
    for reference in references.values():
        relation = theirs.rels[reference.rId]
        reference.rId = part.relate_to(relation.target_part, relation.reltype)
    looks = sections[-1].xpath("w:pgSz | w:pgMar | w:titlePg | w:docGrid")
    document.sections[0]._sectPr[:] = [*references.values(), *looks]
    facing = theirs.settings.odd_and_even_pages_header_footer
    document.settings.odd_and_even_pages_header_footer = facing


def _complete(styles: Any, ours: Any) -> dict[str, str]:
    """Add those of our styles whose names are missing, and return the id of each of ours."""
    present = {(style.name_val or "").lower(): style.styleId for style in styles.style_lst}
    ids = {s.styleId: present.get(s.name_val.lower(), s.styleId) for s in ours.style_lst}
    if "body text" not in present:  # Then its author wrote in Normal.
        ids["BodyText"] = ids["Normal"]
    for style in ours.style_lst:
        if style.name_val.lower() not in present:
            for link in style.xpath("w:basedOn | w:next"):
                link.set(qn("w:val"), ids[link.get(qn("w:val"))])
            styles.append(style)
    return ids
