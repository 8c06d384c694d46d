"""Helps the engines that index papers to build keyword queries, and to read authors' names."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import TypeVar

import httpx2
import lxml.etree

from deep_research.core.records import Paper
from deep_research.evidence.terms import tokens
from deep_research.evidence.text import WIDE, one_line
from deep_research.messages import Message
from deep_research.providers.search.web_engine import NoResultsError, WebEngine, plain

MAX_TERMS = 12
MODELS_LAG = 4
"""A model that asks for the latest work may name a year as many years ago as this."""
WORD = re.compile(r"[^\W_]+(?:[-.][^\W_]+)*")
# Operators, and words that describe the search: a paper's abstract seldom holds them.
NOISE = re.compile(r"20\d\d-20\d\d|and|or|not|andnot|vs|latest|recent|arxiv|papers?", re.I)
Hit = TypeVar("Hit")


def keywords(query: str) -> list[str]:
    """Return the query's keywords, without punctuation that an index would take for its syntax."""
    words = WORD.findall(re.sub(r"['’]s\b", "", unicodedata.normalize("NFKC", query)))
    found = dict.fromkeys(w.lower() for w in words if tokens(w) and not NOISE.fullmatch(w))
    # A year that only asks for new work is not in an abstract, unlike that of "2008 crisis".
    this_year = datetime.now(UTC).year
    wants_news = not {"latest", "recent"}.isdisjoint(map(str.lower, words))
    first = this_year - (MODELS_LAG if wants_news else 1)
    new_years = set(map(str, range(first, this_year + 1)))
    return [word for word in found if word not in new_years][:MAX_TERMS]


def english_keywords(query: str, engine: str) -> list[str]:
    """Return the English keywords.

    Raise NoResultsError if the query is mostly Chinese, Japanese or Korean.
    """
    query = unicodedata.normalize("NFKC", query)
    found = keywords(WIDE.sub(" ", query))
    if not found or len(WIDE.findall(query)) > 2 * len(found):
        raise NoResultsError(Message("engine_not_english", name=engine), searched=False)
    return found


def all_or_any(terms: list[str], find: Callable[[str], list[Hit]]) -> list[Hit]:
    """Search for all the terms, and failing that for any of them.

    Few abstracts hold every word of a long query. Those that hold most rank first.
    """
    return find(" AND ".join(terms)) or (find(" OR ".join(terms)) if len(terms) > 2 else [])


def xml_root(engine: WebEngine, response: httpx2.Response, tag: str) -> lxml.etree._Element:
    if response.status_code != 200:
        raise engine.failure(response)
    try:
        root = lxml.etree.fromstring(response.content, lxml.etree.XMLParser(resolve_entities=False))
    except lxml.etree.XMLSyntaxError:
        raise engine.endpoint.garbled() from None
    if root.tag != tag:
        raise engine.endpoint.garbled()
    return root


def paper(authors: Iterable[list[str]], **details: str) -> Paper:
    said = {name: plain(value) for name, value in details.items()}
    names = (list(filter(None, map(plain, parts))) for parts in authors)
    return Paper(
        authors=list(filter(None, names)),
        year=said.get("year", ""),
        doi=said.get("doi", "").removeprefix("https://doi.org/"),
        journal=said.get("journal", ""),
        volume=said.get("volume", ""),
        issue=said.get("issue", ""),
        pages=said.get("pages", ""),
    )


def split_name(name: str) -> list[str]:
    """Split `Jan van Dijk` into `van Dijk` and `Jan`.

    A name too long or odd to be a person's stays whole.
    """
    words = one_line(name).split()
    if not 2 <= len(words) <= 5 or WIDE.search(name) or re.search(r"[\d,&]|^The ", name):
        return [name]
    start = next((n for n, word in enumerate(words) if n and word.islower()), len(words) - 1)
    return [" ".join(words[start:]), " ".join(words[:start])]
