"""Lays a report out as PDF with Typst, which needs no system library."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import TYPE_CHECKING

from deep_research.core import templates
from deep_research.core.records import Report, SavedPassage
from deep_research.errors import ConfigError, InputError
from deep_research.evidence.text import HAN, one_line
from deep_research.export.chart_svg import draw
from deep_research.export.charts import Chart
from deep_research.export.column_widths import (
    LONGEST_WORD,
    fit_columns,
    fit_to_paper,
    fits_with_chart,
    is_short,
)
from deep_research.export.formulas import read_formula
from deep_research.export.layout import Formula, Layout, ParagraphBlock, TableBlock
from deep_research.export.options import DEFAULT_OPTIONS, ExportOptions
from deep_research.export.pages import lay_out_pages, with_heading_numbers
from deep_research.export.printed_tables import printed
from deep_research.messages import Message

if TYPE_CHECKING:
    from typst import Fonts

_SIMPLIFIED = ("Noto Sans CJK SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC")
_TRADITIONAL = ("Noto Sans CJK TC", "Source Han Sans TC", "Microsoft JhengHei", "PingFang TC")
_OLDER = ("Noto Sans SC", "Hiragino Sans GB", "Heiti SC", "SimHei", "SimSun", "WenQuanYi Micro Hei")


def render_pdf(
    report: Report, passages: Mapping[int, SavedPassage], options: ExportOptions = DEFAULT_OPTIONS
) -> bytes:
    try:
        import typst
    except ImportError as error:
        raise ConfigError(Message("export_needs_typst")) from error
    # The text is only ever data to the template, so nothing in it can be run or read as markup.
    layout = with_heading_numbers(lay_out_pages(report, passages, options))
    data = json.dumps(_data(layout, options), default=_fields, ensure_ascii=False)
    fonts = typst.Fonts()
    _require_fonts(data, fonts)
    compiler = typst.Compiler(font_paths=fonts, sys_inputs={"report": data})
    try:
        pdf = compiler.compile(templates.render("report.typ").encode(), format="pdf")
    except typst.TypstError as error:
        raise InputError(Message("export_pdf_failed", cause=error.message)) from error
    assert isinstance(pdf, bytes)
    return pdf


def _data(layout: Layout, options: ExportOptions) -> dict[str, object]:
    language = layout.language.lower().partition("-")[0]
    return {
        "title": layout.title,
        "language": language if re.fullmatch("[a-z]{2,3}", language) else "en",
        "region": "TW" if layout.traditional else None,
        "fonts": [*(_TRADITIONAL if layout.traditional else ()), *_SIMPLIFIED, *_OLDER],
        "labels": asdict(layout.labels),
        "author": one_line(options.author or options.organization),
        "is_memo": layout.is_memo,
        "header": layout.header,
        "byline": layout.byline,
        "notes": layout.notes,
        "sections": layout.sections,
        "references": layout.references,
        "doubts": layout.doubts,
        "longest_word": LONGEST_WORD,
    }


def _fields(value: object) -> dict[str, object]:
    assert is_dataclass(value)
    if isinstance(value, TableBlock):
        value = printed(value)
        return vars(value) | {
            "together": fits_with_chart(value),
            "upright": fit_columns(value),
            "paper": fit_to_paper(value),
            "short": is_short(value),
        }
    if isinstance(value, Formula):
        return vars(value) | {"tree": read_formula(value.text, value.display)}
    if isinstance(value, ParagraphBlock):
        return vars(value) | {"leads_in": value.leads_in}
    if isinstance(value, Chart):
        return {"svg": draw(value)}
    # These are not printed, and must not count as text that needs a font.
    unprinted = ("claim", "reason", "apart")
    return {name: field for name, field in vars(value).items() if name not in unprinted}


def _require_fonts(text: str, fonts: "Fonts") -> None:
    """Raise an error if the text has a character that no font can show, and so would be a box."""
    # Marks go with their letters, and spaces and control characters are not drawn.
    drawn = [c for c in dict.fromkeys(text) if unicodedata.category(c)[0] in "LNPS"]
    if _can_show(drawn, fonts):
        return
    while len(drawn) > 1:
        first, second = drawn[: len(drawn) // 2], drawn[len(drawn) // 2 :]
        drawn = second if _can_show(first, fonts) else first
    [missing] = drawn
    if re.match(f"[{HAN}\u3000-\u303f\uff00-\uffef]", missing) and not _can_show(["中"], fonts):
        raise ConfigError(Message("export_needs_font"))
    name = unicodedata.name(missing, f"U+{ord(missing):04X}")
    raise ConfigError(Message("export_needs_other_font", character=missing, name=name))


def _can_show(characters: Sequence[str], fonts: "Fonts") -> bool:
    """Typst prints empty boxes in silence except in PDF/A, so a sample is compiled in that format."""
    import typst

    compiler = typst.Compiler(font_paths=fonts, sys_inputs={"sample": " ".join(characters)})
    try:
        compiler.compile(
            b"#set document(date: datetime.today())\n#sys.inputs.sample", pdf_standards="a-2b"
        )
    except typst.TypstError as error:
        return "could not be displayed" not in error.diagnostic
    return True
