"""Turns a laid-out report's numbered citations into the authors and years that APA asks for."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from itertools import chain, groupby
from typing import Any

from deep_research.core.records import Report, SavedPassage
from deep_research.export.layout import Citation, Layout, StyledText, TableBlock
from deep_research.export.options import APA, ExportOptions
from deep_research.export.printed_tables import citations_by_row, printed
from deep_research.export.styles.apa import AuthorYears
from deep_research.export.styles.cited_work import cited_works


def cited_in_style(layout: Layout, report: Report, options: ExportOptions) -> Layout:
    """In APA, return the layout with its citations as text, and its references by the alphabet."""
    if options.style != APA:
        return layout
    cite = AuthorYears(cited_works(report, layout.sources, options), report.language)

    def spelled_out(citations: Sequence[Citation], before: object) -> StyledText:
        pages = {
            # A note under a chart or a table names no pages.
            c.number: layout.sources[c.number - 1].cited(c.claim, c.passage_ids) if c.place else []
            for c in citations
        }
        is_apart = before is None or (isinstance(before, StyledText) and before.text.endswith(" "))
        return StyledText(("" if is_apart else cite.space) + cite.citation(pages))

    def under(table: TableBlock) -> str:
        """Cite the sources that all the table's rows share, at every page that the rows cite."""
        pages: dict[int, list[SavedPassage]] = {source.number: [] for source in table.sources}
        for c in chain(*citations_by_row(table)) if pages else ():
            pages[c.number] += layout.sources[c.number - 1].cited(c.claim, c.passage_ids)
        return cite.citation(pages)[1:-1] if pages else ""

    def changed(part: Any) -> Any:
        if isinstance(part, list):
            items: list[Any] = []
            for are_citations, group in groupby(part, lambda item: isinstance(item, Citation)):
                run = list(group)
                before = items[-1] if items else None
                items += [spelled_out(run, before)] if are_citations else map(changed, run)
            return items
        if isinstance(part, TableBlock):
            table = printed(part)  # It is set while its citations can be told from its words.
            rows, figures = changed(table.rows), changed(table.figures)
            return replace(table, rows=rows, figures=figures, cited_as=under(part))
        if is_dataclass(part) and not isinstance(part, type):
            values = {field.name: getattr(part, field.name) for field in fields(part)}
            return replace(
                part, **{n: changed(v) for n, v in values.items() if isinstance(v, list)}
            )
        return part

    return replace(
        layout,
        sections=changed(layout.sections),
        references=[
            replace(layout.references[number - 1], numbered=False) for number in cite.years
        ],
        citations=[],
    )
