"""Writes the cited sources as BibTeX, in the entry types that BibTeX and biblatex both know."""

from collections.abc import Mapping
from urllib.parse import quote

from deep_research.core.records import Report, SavedPassage
from deep_research.evidence.text import one_line
from deep_research.export.options import ExportOptions
from deep_research.export.sources import number_sources
from deep_research.export.styles.cited_work import CitedWork, cited_work

_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
# BibTeX counts even escaped braces.
_TEX |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"} | {c: f"\\{c}" for c in "&%$#_"}
_TYPES = {
    "article": ("article", "journal"),
    "book": ("book", "publisher"),
    "report": ("techreport", "institution"),
}
"""These kinds have an entry type of their own, and a field for the publisher. Others are `misc`."""


def render_bib(report: Report, passages: Mapping[int, SavedPassage], options: ExportOptions) -> str:
    lines = [f"% {one_line(report.title or report.topic).replace('@', ' ')}"]
    for source in number_sources(report, passages):
        work = cited_work(report, source, options)
        entry_type, published_by = _TYPES.get(work.kind, ("misc", "howpublished"))
        lines += ["", f"@{entry_type}{{{report.id}-{source.number},"]
        fields = _fields(work, published_by)
        lines += [*(f"  {name} = {{{value}}}," for name, value in fields.items() if value), "}"]
    return "\n".join([*lines, ""])


def _fields(work: CitedWork, published_by: str) -> dict[str, str]:
    place = (work.file_name or work.site) if published_by == "howpublished" else ""
    # Braces keep a title's capitals, and keep a company from being taken for a person.
    return {
        "author": " and ".join(
            ", ".join(map(_tex, name)) if name[1:] else f"{{{_tex(name[0])}}}"
            for name in work.authors
        ),
        "title": f"{{{_tex(work.title)}}}",
        published_by: _tex(work.publisher or place),
        "year": _tex(work.year),
        "date": "" if work.kind == "article" else _tex(work.date),
        "pages": _tex(work.pages).replace("-", "--"),
        "url": work.url,
        "urldate": work.accessed,
        "note": _tex(", ".join(work.remarks)),
        # Like an address, a DOI is printed as it is, so it is not escaped.
        "doi": quote(work.doi, safe="/:;()<>[]+#"),
        "volume": _tex(work.volume),
        "number": _tex(work.issue or work.number),
    }


def _tex(text: str) -> str:
    return text.translate(str.maketrans(_TEX))
