"""Writes references and citations by the seventh edition of the APA's manual."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import groupby
from string import ascii_lowercase

from deep_research.core.records import SavedPassage
from deep_research.evidence.text import WIDE
from deep_research.export.sources import page_spans
from deep_research.export.styles.cited_work import CitedWork, Name, initials

_MONTHS = "January February March April May June July August September October November December"
_LABELS = {"dataset": "Data set", "preprint": "Preprint"}
_TITLE_WORDS = 4
"""A work with no author is cited by this many words of its title."""


def years_in_order(works: Mapping[int, CitedWork]) -> dict[int, str]:
    """Return each work's year under its key, in the list's alphabetical order.

    Works that would be cited alike get a letter after the year.
    """
    order = sorted(works, key=lambda key: _place_in_list(works[key]))
    years = {key: works[key].year or "n.d." for key in order}
    citations = {key: (cited_name(works[key]), years[key]) for key in order}
    for _, group in groupby(sorted(order, key=citations.__getitem__), citations.__getitem__):
        alike = list(group)
        for place, key in enumerate(alike if alike[1:] else ()):
            letter = ascii_lowercase[place % 26] * (place // 26 + 1)
            years[key] += letter if works[key].year else f"-{letter}"
    return years


class AuthorYears:
    """Writes a report's citations."""

    def __init__(self, works: Mapping[int, CitedWork], language: str) -> None:
        self.years = years_in_order(works)
        self._names = {number: cited_name(work) for number, work in works.items()}
        self._places = {number: place for place, number in enumerate(self.years)}
        self._is_chinese = language.lower().startswith("zh")

    def citation(self, cited: Mapping[int, Sequence[SavedPassage]]) -> str:
        """Cite the sources with these numbers together, each at the pages of its passages."""
        parts: list[str] = []
        name_before = None
        for number in sorted(cited, key=self._places.__getitem__):
            name, pages = self._names[number], _pages(cited[number])
            if name == name_before and not pages:
                parts[-1] += f", {self.years[number]}"
            else:
                parts.append(", ".join(filter(None, [name, self.years[number], pages])))
            name_before = None if pages else name
        return f"（{'；'.join(parts)}）" if self._is_chinese else f"({'; '.join(parts)})"

    @property
    def space(self) -> str:
        """Return what parts a citation from the word before it."""
        return "" if self._is_chinese else " "


def _pages(passages: Sequence[SavedPassage]) -> str:
    if not passages:
        return ""
    one, several = ("Slide", "Slides") if passages[0].page_kind == "slide" else ("p.", "pp.")
    word = several if len({passage.page for passage in passages}) > 1 else one
    return f"{word}\u00a0{', '.join(page_spans(passages))}"


def cited_name(work: CitedWork) -> str:
    """Return what stands before the year in a citation."""
    names = ["".join(name) if WIDE.search(name[0]) else name[0] for name in _credited(work)]
    if work.kind == "law":
        return work.title
    if not names:
        return " ".join(work.title.partition(": ")[0].split()[:_TITLE_WORDS]).rstrip(",.")
    if WIDE.search(names[0]):
        return f"{names[0]}等" if names[2:] else "、".join(names)
    return f"{names[0]} et al." if names[2:] else " & ".join(names)


def before_address(work: CitedWork, year: str) -> tuple[str, str, str]:
    """Return an entry as far as its address: before the italics, in them, and after them."""
    authors, date = _authors(_credited(work)), f"({_date(work, year)})."
    # With no author, the title takes the author's place before the date.
    opening, late_date = (f"{_ended(authors)} {date} ", "") if authors else ("", f" {date}")
    remarks = "".join(f" ({remark})" for remark in work.remarks)
    if work.kind == "law":
        return f"{_ended(work.title)} {date}{remarks}", "", ""
    if work.kind == "article" and work.publisher:
        issue = f"({work.issue})" if work.issue else ""
        pages = f", {work.pages.replace('-', '–')}" if work.pages and work.volume else ""
        journal = ", ".join(filter(None, [work.publisher, work.volume]))
        return f"{opening}{_ended(work.title)}{late_date} ", journal, f"{issue}{pages}.{remarks}"
    note = _note(work)
    end = _ended(work.title + note).removeprefix(work.title)
    publisher = "" if work.kind == "thesis" else work.publisher or (work.site if work.url else "")
    publisher = re.split(": |：", publisher)[-1]  # APA gives no place of publication.
    publisher = f" {_ended(publisher)}" if publisher not in ("", authors) else ""
    return opening, work.title, f"{end}{late_date}{publisher}{remarks}"


def _note(work: CitedWork) -> str:
    if work.number:
        return f" ({work.number})"
    if work.kind == "thesis":
        return f" [{', '.join(filter(None, ['Thesis', work.publisher]))}]"
    return f" [{_LABELS[work.kind]}]" if work.kind in _LABELS else ""


def _credited(work: CitedWork) -> Sequence[Name]:
    return () if work.kind == "law" else work.authors


def _date(work: CitedWork, year: str) -> str:
    month, day = work.date[5:7], work.date[8:10]
    if work.kind != "webpage" or not month.isdecimal() or not 1 <= int(month) <= 12:
        return year
    return f"{year}, {_MONTHS.split()[int(month) - 1]} {day.lstrip('0')}".rstrip()


def _authors(authors: Sequence[Name]) -> str:
    names = list(map(_name, authors))
    if len(names) > 20:
        return f"{', '.join(names[:19])}, . . . {names[-1]}"
    if len(names) < 2 or WIDE.search(names[0]):
        return ", ".join(names)
    are_two_groups = len(names) == 2 and not authors[0][1:]
    return f"{', '.join(names[:-1])}{'' if are_two_groups else ','} & {names[-1]}"


def _name(name: Name) -> str:
    if not name[1:] or WIDE.search(name[0]):
        return "".join(name)
    given = ("-".join(f"{letter}." for letter in group) for group in initials(name[1]))
    return f"{name[0]}, {' '.join(given)}".rstrip(", ")


def _ended(text: str) -> str:
    return text if text.endswith((".", "?", "!", "。", "？", "！")) else f"{text}."


def _place_in_list(work: CitedWork) -> tuple[list[bytes], str, bytes]:
    title = work.title.casefold().removeprefix("the ").removeprefix("a ").removeprefix("an ")
    names = [_sort_key(_name(name)) for name in _credited(work)]
    return names or [_sort_key(title)], work.date, _sort_key(title)


def _sort_key(text: str) -> bytes:
    letters = (c for c in unicodedata.normalize("NFKD", text.casefold()) if c.isalnum() or c == " ")
    # This encoding has the common Chinese characters in the order of their pinyin.
    return "".join(letters).encode("gb18030", "replace")
