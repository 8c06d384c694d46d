"""Searches arXiv. A result is the paper's PDF, since an abstract leaves out most of the figures."""

import re
from datetime import UTC, datetime
from functools import partial

import lxml.etree

from deep_research.providers.api_endpoint import Fault
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.dates import earliest
from deep_research.providers.search.rate_limits import PacedEngine
from deep_research.providers.search.scholarly import (
    all_or_any,
    english_keywords,
    paper,
    split_name,
    xml_root,
)

INTERVAL_SECONDS = 3.0
REST_SECONDS = 30.0
ATOM = "{http://www.w3.org/2005/Atom}"
HEADERS = {"User-Agent": "deep-research-mcp"}


class Arxiv(PacedEngine):
    one_at_a_time = True

    @property
    def interval(self) -> float:
        return INTERVAL_SECONDS

    def ask(self, query: str) -> list[SearchResult]:
        words = english_keywords(query, self.name)
        return all_or_any([f"all:{w}" if w.isalnum() else f'all:"{w}"' for w in words], self._find)

    def _find(self, expression: str) -> list[SearchResult]:
        if self.config.time_range:
            first, last = earliest(self.config.time_range), datetime.now(UTC)
            days = f"[{first:%Y%m%d}0000 TO {last:%Y%m%d}2359]"
            expression = f"({expression}) AND submittedDate:{days}"
        query = {"search_query": expression, "max_results": self.count(50), "sortBy": "relevance"}
        response = self.request("GET", self.url("/api/query"), params=query, headers=HEADERS)
        if response.status_code in (403, 406, 429):
            raise self.rest(Fault.read(response).retry_after or REST_SECONDS)
        feed = xml_root(self, response, f"{ATOM}feed")
        entries = feed.findall(f"{ATOM}entry")
        # Under load, arXiv sends an empty page that still counts its matches.
        if not entries and feed.findtext("{*}totalResults", "").strip() not in ("", "0"):
            raise self.endpoint.garbled()
        return list(map(self._result, entries))

    def _result(self, entry: lxml.etree._Element) -> SearchResult:
        page, title, abstract, date = (
            entry.findtext(ATOM + name, "").strip()
            for name in ("id", "title", "summary", "published")
        )
        if "/api/errors" in page:
            raise self.endpoint.failure(Fault(400, abstract))
        if not page:
            raise self.endpoint.garbled()
        url = re.sub(r"^https?://arxiv\.org/abs/", "https://arxiv.org/pdf/", page)
        names = (split_name(name.text or "") for name in entry.iterfind("{*}author/{*}name"))
        known = paper(names, year=date[:4])
        return SearchResult(url, title, abstract, date=date, site="arXiv", paper=known)


open_engine = partial(Arxiv.open, "arxiv")
