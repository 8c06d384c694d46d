"""Writes the list of references in the usual style, by GB/T 7714-2015, or as BibTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from deep_research.core.records import Paper, Report, SavedPassage
from deep_research.evidence.text import one_line
from deep_research.export.options import GB_T, ExportOptions, SourceDetails
from deep_research.export.sources import Source, first_authors, number_sources, page_spans

_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
# BibTeX counts even escaped braces.
_TEX |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"} | {c: f"\\{c}" for c in "&%$#_"}

# Only the form `Smith, John A.` is surely a person, since `John Smith` looks like `World Bank`.
# The pattern does not match `Apple, Inc.`
_PERSON = re.compile(
    r"([A-Za-zÀ-ž'’-]+), ((?![A-Z]{3})(?:[A-ZÀ-Ž](?:\.|[a-zß-ž]*\b(?!\.))[ -]?){1,3})"
)


@dataclass(frozen=True)
class ReferenceEntry:
    """An entry is shown as `lead`, `name` (the link) and `tail`, then the rest in smaller type."""

    number: int
    name: str
    link: str
    details: Sequence[str] = ()
    address: str = ""
    lead: str = ""
    tail: str = ""


def references_of(
    report: Report, sources: Sequence[Source], options: ExportOptions
) -> list[ReferenceEntry]:
    if options.style == GB_T:
        return [_standard(source, _details_of(report, source, options)) for source in sources]
    return [
        ReferenceEntry(
            s.number, s.name, "" if options.clean and s.file_name else s.link, s.details, s.address
        )
        for s in sources
    ]


def render_bib(report: Report, passages: Mapping[int, SavedPassage], options: ExportOptions) -> str:
    """Return the sources as `@misc` and `@article` entries, which BibTeX and biblatex both know."""
    lines = [f"% {one_line(report.title or report.topic).replace('@', ' ')}"]
    for source in number_sources(report, passages):
        known = _details_of(report, source, options)
        # Braces keep a title's capitals, and keep a company from being taken for a person.
        fields = {
            "author": " and ".join(
                ", ".join(map(_tex, name)) if name[1:] else f"{{{_tex(name[0])}}}"
                for name in _authors(source, known)
            ),
            "title": f"{{{_tex(source.name)}}}",
            "howpublished": _tex(source.file_name or source.site),
            "year": _tex(source.date[:4]),
            "date": _tex(source.date),
            "pages": ",".join(_pages(source)).replace("–", "--"),
            "url": source.web_address,
            "urldate": known.day if source.web_address else "",
            "note": _tex(", ".join(source.remarks)),
        }
        fields |= _paper_fields(source.paper) if source.paper else {}
        kind = "article" if "journal" in fields else "misc"
        lines += ["", f"@{kind}{{{report.id}-{source.number},"]
        lines += [*(f"  {name} = {{{value}}}," for name, value in fields.items() if value), "}"]
    return "\n".join([*lines, ""])


def _paper_fields(paper: Paper) -> dict[str, str]:
    # Like an address, a DOI is printed as it is, so it is not escaped.
    fields = {"doi": quote(paper["doi"], safe="/:;()<>[]+#")}
    if paper["year"]:
        fields["year"] = _tex(paper["year"])
    if paper["journal"]:
        fields |= {
            "howpublished": "",
            "date": "",  # biblatex prefers it, and the issue may be of a later year.
            "journal": _tex(paper["journal"]),
            "volume": _tex(paper["volume"]),
            "number": _tex(paper["issue"]),
            "pages": _tex(paper["pages"]).replace("-", "--"),
        }
    return fields


def _standard(source: Source, known: SourceDetails) -> ReferenceEntry:
    """Write an entry by GB/T 7714.

    Only a scholarly index can say that a source is a journal's article. Any other source has the
    type EB/OL or Z.
    """
    url, paper = source.web_address, source.paper
    pages = ",".join(_pages(source)).replace("–", "-")
    accessed = f"[{known.day}]" if known.day else ""
    if paper and paper["journal"]:
        title = f"{source.name}[J/OL]"
        publication = ", ".join(filter(None, [paper["journal"], paper["year"], paper["volume"]]))
        if paper["issue"]:
            publication += f"({paper['issue']})"
        if paper["pages"]:
            publication += f": {paper['pages']}"
        publication += accessed
    elif url:
        title = f"{source.name}[EB/OL]"
        dates = f"({source.date}){accessed}" if source.date else accessed
        publication = f"{source.site}: {pages}".lstrip(": ") + dates if pages else dates
    else:
        title = f"{source.name}[Z]"
        file_name = "" if source.file_name == source.name else source.file_name
        publication = ", ".join(filter(None, [file_name, source.date[:4]]))
        if not publication:  # The pages then follow the title, with no full stop between.
            title, publication = "", title
        if pages:
            publication += f": {pages}"
    parts = [first_authors(list(map(_initialled, _authors(source, known)))), title, publication]
    lead = " ".join(f"{part.rstrip('.')}." for part in parts if part)
    lead += "".join(f" ({remark})" for remark in source.remarks)
    tail = "." if url else ""
    if paper and paper["doi"]:
        tail += f" DOI:{paper['doi']}."
    return ReferenceEntry(source.number, url, url, lead=f"{lead} " if url else lead, tail=tail)


def _initialled(name: Sequence[str]) -> str:
    return " ".join([name[0].upper(), *filter(str.isupper, name[1])]) if name[1:] else name[0]


def _details_of(report: Report, source: Source, options: ExportOptions) -> SourceDetails:
    if not source.passages[0].text:  # It could not be read, so it has no date of access.
        return SourceDetails("", "")
    return options.source_details.get(source.url, SourceDetails("", report.date))


def _authors(source: Source, known: SourceDetails) -> Sequence[Sequence[str]]:
    """Return a source's authors in the form that `Paper` has them in."""
    if source.paper and source.paper["authors"]:
        return source.paper["authors"]
    names = filter(None, map(one_line, re.split("[;；、]", known.author)))
    return [person.groups() if (person := _PERSON.fullmatch(name)) else [name] for name in names]


def _pages(source: Source) -> tuple[str, ...]:
    return page_spans([passage for passage in source.passages if passage.page_kind != "sheet"])


def _tex(text: str) -> str:
    return text.translate(str.maketrans(_TEX))
