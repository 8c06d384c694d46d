"""Writes references by GB/T 7714, in its edition of 2025 or of 2015."""

from dataclasses import dataclass

from deep_research.core.bibliography import WorkKind
from deep_research.evidence.text import WIDE
from deep_research.export.styles.cited_work import CitedWork, Name, initials

_CODES: dict[WorkKind, str] = {
    "report": "R",
    "book": "M",
    "article": "J",
    "standard": "S",
    "dataset": "DS",
    "preprint": "PP",
    "thesis": "D",
}
"""Any other work, such as a law, is EB if it is online and Z if it is not."""
KINDS_BY_CODE: dict[str, WorkKind] = {code: kind for kind, code in _CODES.items()} | {
    "EB": "webpage"
}
_DATED_ONLINE = ("EB", "DS", "PP")


@dataclass(frozen=True)
class Edition:
    year: int
    comma: str
    colon: str
    brackets: str

    def bracketed(self, text: str) -> str:
        return f"{self.brackets[0]}{text}{self.brackets[1]}" if text else ""


OF_2025 = Edition(2025, "，", "：", "（）")
OF_2015 = Edition(2015, ", ", ": ", "()")


def before_address(work: CitedWork, edition: Edition) -> str:
    """Return an entry as far as its address."""
    code = _code(work, edition)
    authors, title = _authors(work, edition), work.title.replace(": ", edition.colon)
    publication = _publication(work, code, edition)
    if code == "S" and edition is OF_2025 and work.number:
        # The number says who issued the standard, and when.
        authors, title, publication = "", f"{work.number} {title}", ""
    elif work.number:
        title += f"{edition.colon}{work.number}"
    title += f"[{code}/OL]" if work.url else f"[{code}]"
    if publication.startswith(edition.colon):  # Pages alone follow the title, with no full stop.
        title, publication = title + publication, ""
    entry = " ".join(f"{part.rstrip('.')}." for part in (authors, title, publication) if part)
    return entry + "".join(f" ({remark})" for remark in work.remarks)


def after_address(work: CitedWork, edition: Edition) -> str:
    is_repeated = edition is OF_2025 and work.doi.lower() in work.url.lower()
    doi = f" DOI:{work.doi}." if work.doi and not is_repeated else ""
    return f".{doi}" if work.url else doi


def _code(work: CitedWork, edition: Edition) -> str:
    code = _CODES.get(work.kind)
    if code is None or (code == "PP" and edition is OF_2015):
        return "EB" if work.url else "Z"
    return code


def _publication(work: CitedWork, code: str, edition: Edition) -> str:
    publisher = work.publisher.replace(": ", edition.colon)
    pages = f"{edition.colon}{work.pages}" if work.pages else ""
    accessed = f"[{work.accessed}]" if work.accessed else ""
    if work.url and code in _DATED_ONLINE:
        dates = edition.bracketed(work.date) + accessed
        if edition is OF_2025:
            # A dataset or a preprint names its platform. Of a web page, the address says that.
            return (publisher if code == "EB" else publisher or work.site) + dates
        place = publisher or (work.site if pages else "")
        return (place + pages if place else work.pages) + dates
    if code == "J":
        parts = [publisher, work.year, work.volume]
    elif code == "R" and edition is OF_2025 and not publisher:
        parts = [work.date]
    else:
        file_name = "" if work.file_name == work.title else work.file_name
        parts = [publisher or file_name, work.year]
    text = edition.comma.join(filter(None, parts)) + edition.bracketed(work.issue) + pages
    return text if edition is OF_2025 else text + accessed


def _authors(work: CitedWork, edition: Edition) -> str:
    names = [_name(name, edition) for name in work.authors[:3]]
    if work.authors[3:]:
        names.append("等" if WIDE.search(names[0]) else "et al")
    return edition.comma.join(names)


def _name(name: Name, edition: Edition) -> str:
    if not name[1:] or WIDE.search(name[0]):
        return "".join(name)
    if edition is OF_2015:
        return " ".join([name[0].upper(), *map(" ".join, initials(name[1]))])
    return " ".join([name[0], *map("-".join, initials(name[1]))])
