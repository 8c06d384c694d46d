"""Lays a report out as HTML that needs no script and loads nothing."""

from base64 import b64encode
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from deep_research.core import templates
from deep_research.core.records import Report, SavedPassage, Section
from deep_research.export.chart_svg import PAGE_WIDTH, PHONE_WIDTH, draw
from deep_research.export.charts import Chart
from deep_research.export.column_widths import fit_columns
from deep_research.export.formula_mathml import as_data, as_mathml
from deep_research.export.layout import Formula, Layout, lay_out
from deep_research.export.options import DEFAULT_OPTIONS, ExportOptions
from deep_research.export.pages import lay_out_pages, with_heading_numbers
from deep_research.export.printed_tables import citations_by_row, printed
from deep_research.export.quoted_tables import card_of
from deep_research.messages import Message


def render_html(
    report: Report, passages: Mapping[int, SavedPassage], options: ExportOptions = DEFAULT_OPTIONS
) -> str:
    """Return the report as one self-contained, printable page."""
    layout = with_heading_numbers(lay_out_pages(report, passages, options))
    article = _article(
        layout, passages, draw, typeset=as_mathml, title=True, pictures=options.pictures
    )
    return templates.render("report.html.j2", layout=layout, article=article)


def render_article(
    report: Report, passages: Mapping[int, SavedPassage], *, title: bool = True
) -> str:
    """Return the report as a fragment for another page, which must also hold `stylesheet()`.

    Its anchors are `section-<id>`, `references` and `source-<number>`.
    """
    return _article(lay_out(report, passages), passages, _picture, title=title)


@dataclass(frozen=True)
class Pieces:
    """These are an article's fragments, for a page that puts its own headings and tools between."""

    contents: str
    sections: dict[int, str]
    references: str
    """This also holds the cards that every section's citations open."""


def render_pieces(
    report: Report,
    passages: Mapping[int, SavedPassage],
    pictures: Mapping[str, bytes] | None = None,
) -> Pieces:
    layout = lay_out(report, passages)

    def piece(*shown: str) -> str:
        return _article(layout, passages, _picture, only=shown, pictures=pictures)

    sections = {section.id: piece(f"section-{section.id}") for section in report.sections}
    return Pieces(piece("contents"), sections, piece("references", "cards"))


def render_answer(
    report: Report,
    passages: Mapping[int, SavedPassage],
    answer: Section,
    pictures: Mapping[str, bytes] | None = None,
) -> str:
    """Return an answer as a fragment with its own cards. Its `id` must be unique on the page."""
    layout = lay_out(replace(report, sections=(*report.sections, answer)), passages, only=[answer])
    return _article(
        layout, passages, _picture, only=(layout.sections[0].anchor, "cards"), pictures=pictures
    )


def stylesheet() -> str:
    """Return bare CSS that touches only `.dr-report`, and takes the page's colours."""
    return templates.render("article.css")


def _picture(chart: Chart, width: int) -> str:
    """Return a chart as an `<img>`, because the dashboard's sanitiser removes `<svg>`.

    A picture can't follow the page's theme, so it has a white background.
    """
    svg = draw(chart, width).replace(
        "<svg ", '<svg font-family="sans-serif" style="background: #fff" ', 1
    )
    return f'<img alt="" src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'


def _article(
    layout: Layout,
    passages: Mapping[int, SavedPassage],
    drawn: Callable[[Chart, int], str],
    *,
    typeset: Callable[[Formula], str] = as_data,
    title: bool = False,
    only: Collection[str] = (),
    pictures: Mapping[str, bytes] | None = None,
) -> str:
    shown = only or (
        "contents",
        *(section.anchor for section in layout.sections),
        "references",
        "cards",
    )
    return templates.render(
        "article.html.j2",
        layout=layout,
        labels=layout.labels,
        title=title,
        shown=shown,
        headed=not only,
        cards={
            citation.anchor: [card_of(citation.claim, passages[p]) for p in citation.passage_ids]
            for citation in layout.citations
            if "cards" in shown
        },
        passages=passages,
        nothing_quoted=Message("label_nothing_quoted").worded(layout.language),
        pictures={
            key: b64encode(image).decode()
            for key, image in (pictures or {}).items()
            if "cards" in shown
        },
        fit_columns=fit_columns,
        printed=printed,
        citations_by_row=citations_by_row,
        drawn=drawn,
        widths=(PAGE_WIDTH, PHONE_WIDTH),
        typeset=typeset,
    )
