"""Searches OpenAlex for papers. A result is the open-access copy, or else the abstract."""

import re
from functools import partial
from typing import Any

from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.dates import earliest
from deep_research.providers.search.scholarly import keywords, paper, split_name
from deep_research.providers.search.web_engine import WebEngine

FIELDS = (
    "id,doi,title,publication_date,authorships,primary_location,best_oa_location,biblio,"
    "abstract_inverted_index"
)
STYLING = re.compile(r"</?(?:i|sub|sup|scp)>")


class OpenAlex(WebEngine):
    spent = ("insufficient budget",)

    def ask(self, query: str) -> list[SearchResult]:
        filters = "is_retracted:false"
        if self.config.time_range:
            filters += f",from_publication_date:{earliest(self.config.time_range)}"
        words = " ".join(keywords(query)) or query
        asked = {"search": words, "filter": filters, "per_page": self.count(100), "select": FIELDS}
        headers = {"Authorization": f"Bearer {key}"} if (key := self.endpoint.key) else {}
        reply = self.checked(self.request("GET", self.url("/works"), params=asked, headers=headers))
        if not isinstance(works := reply.get("results"), list):
            raise self.endpoint.garbled()
        if not all(_at(work, "id") for work in works):
            raise self.endpoint.garbled()
        return list(map(_result, works))


def _result(work: dict[str, Any]) -> SearchResult:
    at = partial(_at, work)
    places = work.get("abstract_inverted_index") or {}
    abstract = " ".join(w for _, w in sorted((n, word) for word in places for n in places[word]))
    free = at("best_oa_location.pdf_url") or at("best_oa_location.landing_page_url")
    source = at("primary_location.source.display_name")
    known = paper(
        (split_name(_at(entry, "author.display_name")) for entry in work.get("authorships") or ()),
        year=at("publication_date")[:4],
        doi=at("doi"),
        journal=source if at("primary_location.source.type") == "journal" else "",
        volume=at("biblio.volume"),
        issue=at("biblio.issue"),
        pages="-".join(
            filter(None, dict.fromkeys([at("biblio.first_page"), at("biblio.last_page")]))
        ),
    )
    return SearchResult(
        url=free or at("primary_location.landing_page_url") or at("doi") or at("id"),
        title=STYLING.sub("", at("title")),
        snippet=abstract,
        text="" if free else abstract,
        date=at("publication_date"),
        site=source,
        paper=known,
    )


def _at(value: object, path: str) -> str:
    """Return the text at a dotted path, or an empty string. Any part of a work may be null."""
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


open_engine = partial(OpenAlex.open, "openalex")
