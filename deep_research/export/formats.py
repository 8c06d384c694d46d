"""Renders a report in any format, importing only the library that the format needs."""

from collections.abc import Mapping, Sequence

from deep_research.core.records import Report, SavedPassage
from deep_research.errors import InputError
from deep_research.export.options import DEFAULT_OPTIONS, LAYOUTS, STYLES, ExportOptions
from deep_research.export.styles.bibtex import render_bib
from deep_research.messages import Message

FORMATS = ("md", "html", "docx", "pdf", "pptx", "xlsx", "json", "bib")
_FOR_READERS = ("md", "html", "docx", "pdf", "pptx", "xlsx", "bib")
_WITH_HEADER = ("md", "html", "docx", "pdf")
_LONGEST_NAME = 300


def render_export(
    report: Report,
    passages: Mapping[int, SavedPassage],
    format: str,
    warnings: Sequence[str] = (),
    options: ExportOptions = DEFAULT_OPTIONS,
) -> bytes:
    """Return a whole file. An unfinished report gives what is written, and says so except in `bib`."""
    _check(format, options)
    match format:
        case "md":
            from deep_research.export.markdown import render_markdown

            return render_markdown(report, passages, options, standalone=True).encode()
        case "html":
            from deep_research.export.html import render_html

            return render_html(report, passages, options).encode()
        case "docx":
            from deep_research.export.docx import render_docx

            return render_docx(report, passages, options)
        case "pdf":
            from deep_research.export.pdf import render_pdf

            return render_pdf(report, passages, options)
        case "pptx":
            from deep_research.export.pptx import render_pptx

            return render_pptx(report, passages, options)
        case "xlsx":
            from deep_research.export.xlsx import render_xlsx

            return render_xlsx(report, passages, options)
        case "json":
            from deep_research.export.json import render_json

            return render_json(report, passages, warnings).encode()
    return render_bib(report, passages, options).encode()


def _check(format: str, options: ExportOptions) -> None:
    if format not in FORMATS:
        raise InputError(Message("export_unknown_format", names=FORMATS))
    if options.style not in (None, *STYLES):
        raise InputError(Message("export_unknown_style", name=tuple(STYLES)))
    if options.layout not in (None, *LAYOUTS):
        raise InputError(Message("export_unknown_layout", names=LAYOUTS))
    names = {"to": options.to, "author": options.author, "organization": options.organization}
    for name, text in names.items():
        if len(text) > _LONGEST_NAME:
            raise InputError(Message("export_name_too_long", name=name, most=_LONGEST_NAME))
    for name, given, formats in (
        ("layout", options.layout, _WITH_HEADER),
        *((name, text, (*_WITH_HEADER, "pptx")) for name, text in names.items()),
        ("template", options.template is not None, ("docx", "pptx")),
        ("style", options.style, _FOR_READERS),
        ("clean", options.clean, _FOR_READERS),
    ):
        if given and format not in formats:
            raise InputError(Message("export_choice_unfit", name=name, formats=formats))
