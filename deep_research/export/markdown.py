"""Lays a report out as Markdown."""

import re
from collections.abc import Callable, Mapping, Sequence

from deep_research.core import templates
from deep_research.core.records import Claim, Report, SavedPassage, Section
from deep_research.export.header import HeaderLine, header_of
from deep_research.export.labels import Labels, labels_for
from deep_research.export.options import APA, DEFAULT_OPTIONS, ExportOptions
from deep_research.export.references import ReferenceEntry, references_of
from deep_research.export.sources import Source, number_sources, page_spans
from deep_research.export.styles.apa import AuthorYears, years_in_order
from deep_research.export.styles.cited_work import cited_works
from deep_research.export.titles import title_verdicts
from deep_research.prose.escaping import escape_heading, escape_label, escape_markdown
from deep_research.prose.stored import shown

_RAISED = str.maketrans("0123456789–,", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻˒")
"""GB/T 7714 raises a citation's pages. Spelled out, they would drown a table's figures."""


def render_markdown(
    report: Report,
    passages: Mapping[int, SavedPassage],
    options: ExportOptions = DEFAULT_OPTIONS,
    *,
    standalone: bool = False,
) -> str:
    """Return the sections written so far, with numbered citations and the sources they cite.

    A `standalone` text travels without the report's status, so it says when it is incomplete.
    """
    labels = labels_for(report.language)
    incomplete = labels.incomplete(report) if standalone else ""
    sources = number_sources(report, passages)
    notes = [incomplete, labels.legend(report, title_verdicts(report, sources).values())]
    text = _by_author_and_year(report, sources, options) if options.style == APA else numbered_text
    return compose_markdown(report, sources, text, notes, options)


def compose_markdown(
    report: Report,
    sources: Sequence[Source],
    text: Callable[[Section, Sequence[Source], Labels], str],
    notes: Sequence[str],
    options: ExportOptions = DEFAULT_OPTIONS,
) -> str:
    """Return a whole Markdown file, in which `text` writes each section and `notes` come first."""
    labels = labels_for(report.language)
    verdicts = title_verdicts(report, sources)
    title = escape_heading(report.title) or escape_heading(report.topic)
    return templates.render(
        "report.md.j2",
        title=labels.flagged(title, verdicts.get(None)),
        header=list(map(header_markdown, header_of(report, options))),
        notes=list(filter(None, ["" if options.clean else labels.method(report), *notes])),
        sections=[
            (
                labels.flagged(escape_heading(section.title), verdicts.get(section.id)),
                text(section, sources, labels),
            )
            for section in report.sections
            if section.text is not None
        ],
        references=_reference_lines(report, sources, options),
        labels=labels,
    )


def header_markdown(line: HeaderLine) -> str:
    text = escape_heading(line.text)
    return f"**{line.label}** {text}" if line.label else text


def section_markdown(report: Report, passages: Mapping[int, SavedPassage], section: Section) -> str:
    """Return one section's text as the whole report shows it, without its heading."""
    sources = number_sources(report, passages)
    return numbered_text(section, sources, labels_for(report.language))


def numbered_text(section: Section, sources: Sequence[Source], labels: Labels) -> str:
    """Return a section's stored text as ordinary Markdown, with numbered citations and flags."""
    cite = citation_writer(sources, labels)
    return shown(section, cite, lambda claim: f"{labels.space}[{labels.flags[claim.verdict]}]")


def _by_author_and_year(
    report: Report, sources: Sequence[Source], options: ExportOptions
) -> Callable[[Section, Sequence[Source], Labels], str]:
    """Return a function like `numbered_text`, whose citations are APA's."""
    author_years = AuthorYears(cited_works(report, sources, options), report.language)
    source_of = {passage.id: source for source in sources for passage in source.passages}

    def text(section: Section, _: Sequence[Source], labels: Labels) -> str:
        def cite(ids: Sequence[int], claim: Claim) -> str:
            cited = {
                source_of[p].number: source_of[p].cited(claim, ids) for p in ids if p in source_of
            }
            if not cited:
                return f"[{labels.flags['unsupported']}]"
            return escape_markdown(author_years.citation(cited))

        return shown(section, cite, lambda claim: f"{labels.space}[{labels.flags[claim.verdict]}]")

    return text


def citation_writer(
    sources: Sequence[Source], labels: Labels
) -> Callable[[Sequence[int], Claim | None], str]:
    """Return a function that writes a citation, with its pages if it is given the claim."""
    source_of = {passage.id: source for source in sources for passage in source.passages}

    def one(source: Source, ids: Sequence[int], claim: Claim | None) -> str:
        # `prose/user_text.py` reads both forms back.
        cited = source.cited(claim, ids) if claim else []
        if source.language.lower().startswith("zh"):
            return f"[{source.number}]{','.join(page_spans(cited)).translate(_RAISED)}"
        return f"[{source.number}] ({source.place(*cited)})" if cited else f"[{source.number}]"

    def cite(ids: Sequence[int], claim: Claim | None) -> str:
        named = {source_of[p].number: source_of[p] for p in ids if p in source_of}
        cited = "".join(one(named[number], ids, claim) for number in sorted(named))
        # A citation whose passages are gone can no longer be checked, and says so.
        return cited.replace(")[", ") [") or f"[{labels.flags['unsupported']}]"

    return cite


def _reference_lines(
    report: Report, sources: Sequence[Source], options: ExportOptions
) -> list[str]:
    entries = references_of(report, sources, options)
    if options.style != APA:
        return list(map(_reference, entries))
    order = years_in_order(cited_works(report, sources, options))
    return ["\n\n".join(_unnumbered(entries[number - 1]) for number in order)] if entries else []


def _unnumbered(entry: ReferenceEntry) -> str:
    before, italic, after = entry.lead_parts
    parts = [escape_markdown(before), f"*{escape_label(italic)}*" if italic else ""]
    words = " ".join(filter(None, parts)) + (" " if after.rstrip().startswith(" ") else "")
    words += escape_label(after.strip())
    return f"{words} <{entry.link}>" if entry.link else words


def _reference(source: ReferenceEntry) -> str:
    if source.lead:  # A standard's numbers are in brackets, so each entry is a paragraph.
        address = f" <{source.link}>{escape_label(source.tail)}" if source.link else ""
        blank_line = "\n" if source.number > 1 else ""
        return f"{blank_line}[{source.number}] {escape_heading(source.lead)}{address}"
    if source.link:
        name = f"[{escape_label(source.name)}]({_destination(source.link)})"
    else:
        name = escape_markdown(source.name)
    details = escape_label(", ".join(source.details))
    return f"{source.number}. " + " — ".join(filter(None, [name, details]))


def _destination(link: str) -> str:
    # Markdown reads entities even here, and ends a bare address at an unmatched parenthesis.
    link = re.sub(r"&(?=#?\w+;)", "&amp;", link)
    return f"<{link}>" if re.search(r"[()]", re.sub(r"\([^()]*\)", "", link)) else link
