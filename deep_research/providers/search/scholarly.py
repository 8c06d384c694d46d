"""Helps the engines that index papers to build keyword queries, and to read authors' names."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import TypeVar

import httpx2
import lxml.etree

from deep_research.core.records import Paper
from deep_research.evidence.terms import tokens
from deep_research.evidence.text import WIDE, one_line
from deep_research.messages import Message
from deep_research.providers.search.web_engine import NoResultsError, WebEngine, plain

MAX_TERMS = 12
WORD = re.compile(r"[^\W_]+(?:[-.][^\W_]+)*")
# Operators, and words that describe the search: a paper's abstract seldom holds them.
NOISE = re.compile(r"20\d\d(-20\d\d)?|and|or|not|andnot|vs|latest|recent|arxiv|papers?", re.I)
Hit = TypeVar("Hit")


def keywords(query: str) -> list[str]:
    """Return the query's keywords, without punctuation that an index would take for its syntax."""
    words = WORD.findall(re.sub(r"['’]s\b", "", unicodedata.normalize("NFKC", query)))
    found = dict.fromkeys(w.lower() for w in words if tokens(w) and not NOISE.fullmatch(w))
    return list(found)[:MAX_TERMS]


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
