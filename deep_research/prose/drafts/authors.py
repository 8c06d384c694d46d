"""Reads citations by author and year, such as `(Lee et al., 2021a)`, `Lee (2021)` or `李明（2021）`."""

import re
from calendar import month_abbr, month_name
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from deep_research.evidence.text import HAN

_YEAR = r"(?<![\d./-])(?:(?:1[89]|20)\d\d[a-z]?|n\.d\.|forthcoming|in press)(?![\da-z])"
_BRACKETS = re.compile(r"[(（\[【［]([^()（）\[\]【】［］]{4,300})[)）\]】］]")
_CITED = re.compile(
    rf"(?P<names>\D*?)[,， ]*(?P<years>{_YEAR}(?:[,，、] ?(?:{_YEAR}|[a-z]\b(?!\.)))*)"
    r"年?(?:[,，:：].*)?"
)
_CAPITALISED = r"(?:(?:van|von|de|der|da|al)[ -])*[A-ZÀ-ÞĀ-Ž][\w'’-]*"
_NAME = rf"{_CAPITALISED}(?: (?:of |for |the )*{_CAPITALISED})*"
_NAMES = rf"{_NAME}(?:(?:, {_NAME})*,? ?(?:and|&|和|与) ?{_NAME})?"
_ET_AL = r"(?:,? et al\.?| and colleagues| ?等人?)?(?:['’]s)?"
_NAMES_AT_END = re.compile(rf"(?P<names>{_NAMES}|[{HAN}、]{{2,30}}?){_ET_AL} ?$")
_DATED_NAME = re.compile(
    rf"(?<![A-Za-z])(?P<name>[A-ZÀ-ÞĀ-Ž][a-zß-ž]{{1,30}})"
    rf"(?P<link>{_ET_AL} ?[(（]?)(?P<year>{_YEAR})"
)
_CO_AUTHOR = re.compile(r",| and |&|[，、和与]")
_FIRST_AUTHOR = re.compile(r"\W*([^,，、.。(（\d]+)(?:[(（]([A-Z]{2,})[)）])?")
_INITIALS = re.compile(r"^(?:[A-Z]\.[ -]?)+|(?<=[a-z]) [A-Z]{1,2}$")
_MONTHS = {*month_name, *month_abbr, "Sept"}


class Work(NamedTuple):
    """A work is an entry of the draft's list that has an author and a year."""

    names: tuple[str, ...]
    """These are the ways to name the first author, such as an organisation and its initials."""
    year: str
    entry: str
    numbers: tuple[int, ...]


class Mention(NamedTuple):
    names: str
    year: str
    is_certain: bool
    """This is true of the form `(Lee, 2021)`, unlike `Lee (2021)`, which may date anything."""
    is_bracketed: bool
    """The names stand inside the brackets, with or without a comma."""

    def __str__(self) -> str:
        return f"({self.names}, {self.year})"


class Bibliography:
    """Finds the one listed work that a citation names."""

    def __init__(self, entries: Iterable[tuple[str, tuple[int, ...]]]) -> None:
        self._by_year: dict[str, list[Work]] = {}
        for entry, numbers in entries:
            author = _FIRST_AUTHOR.match(_INITIALS.sub("", entry))
            year = re.search(rf"(?<=[(（]){_YEAR}", entry) or re.search(_YEAR, entry)
            if author and year:
                work = Work(_names_of(author[1], author[2]), year[0], entry, numbers)
                self._by_year.setdefault(year[0][:4], []).append(work)

    def find(self, mention: Mention) -> tuple[int, ...]:
        """Return the references of the work, or none if no work or more than one fits."""
        others = [name.strip() for name in _CO_AUTHOR.split(mention.names)][1:]
        works = [
            work
            for work in self._by_year.get(mention.year[:4], ())
            if mention.year in (work.year, work.year[:4])
            and any(_is_first(name, mention) for name in work.names)
        ]
        if len(works) > 1:
            works = [work for work in works if work.year == mention.year] or works
            works = [
                work
                for work in works
                if all(name.removesuffix(" et al.") in work.entry for name in others)
            ]
        if len(works) > 1:
            works = [w for w in works if _has_co_authors(w) == mention.names.endswith("et al.")]
        return works[0].numbers if len({work.numbers for work in works}) == 1 else ()


def mentions(sentence: str) -> Iterator[Mention]:
    """Yield whatever in the sentence has the form of an author with a year."""
    for brackets in _BRACKETS.finditer(sentence):
        before = sentence[max(brackets.start() - 100, 0) : brackets.start()]
        # In `(Lee, 2021; 2022)` both years are Lee's.
        for part in re.split("[;；]", re.sub(rf"[;；] ?(?={_YEAR})", ", ", brackets[1])):
            if not (cited := _CITED.fullmatch(part.strip())):
                continue
            named = _NAMES_AT_END.search(cited["names"] or before)
            if not named or named["names"] in _MONTHS:
                continue
            has_more = re.match(r",? et al| and c| ?等", named.string[named.end("names") :])
            names = re.sub("['’]s$", "", named["names"]) + (" et al." if has_more else "")
            is_certain = bool(cited["names"] and (has_more or re.match(r"\D*[,，]", part)))
            for year in re.split("[,，、] ?", cited["years"]):
                # In `2021a, b` the letter stands for a second work of that year.
                whole = cited["years"][:4] + year if len(year) == 1 else year
                yield Mention(names, whole, is_certain, bool(cited["names"]))


def dated_names(sentence: str) -> Iterator[Mention]:
    """Yield each name with a year after it, be it a work as `Novak 2019` or not as `Expo 2020`."""
    for found in _DATED_NAME.finditer(sentence):
        # In "Since 2019", only its place gives the word a capital.
        opens = not re.search(r"[^\W\d][ ,，]*\Z", sentence[: found.start()][-4:])
        is_name = not opens or found["link"].strip() or re.search(f"[{HAN}]", sentence)
        if is_name and found["name"] not in _MONTHS:
            yield Mention(found["name"], found["year"], is_certain=False, is_bracketed=False)


def may_name_a_work(sentence: str) -> bool:
    """Tell whether the sentence has a year or brackets, as nearly any mark of a citation does."""
    return bool(re.search(rf"{_YEAR}|[(（\[【［《{{]", sentence))


def _names_of(author: str, initials: str | None) -> tuple[str, ...]:
    name = _INITIALS.sub("", re.split(" et al| & |等", author)[0].strip(" *_"))
    capitals = "".join(word[0] for word in name.split() if word[0].isupper())
    names = (name, name.partition(" and ")[0], initials, capitals if len(capitals) > 2 else "")
    return tuple(filter(None, names))


def _is_first(name: str, mention: Mention) -> bool:
    """Tell whether the mention has the whole name, as that of its first author."""
    whole = rf"(?<![A-Za-zÀ-ž-]){re.escape(name)}(?= et al\.$|$|{_CO_AUTHOR.pattern}| &)"
    found = re.search(whole, mention.names, re.IGNORECASE)
    if not found:
        return False
    # Outside brackets, a comma or a Chinese "and" may as well end the words before the names.
    return not re.search(
        _CO_AUTHOR if mention.is_certain else " and |&|、", mention.names[: found.start()]
    )


def _has_co_authors(work: Work) -> bool:
    authors = work.entry.partition(work.year)[0]
    return bool(re.search(rf"&| and |et al|[等、]|[{HAN}][,，] ?[{HAN}]|\., \w", authors))
