"""Searches the Chinese web with Bocha."""

from functools import partial
from typing import Any

from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.domain_filter import domains
from deep_research.providers.search.rate_limits import KEYED_INTERVAL, PacedEngine

MAX_SITES = 100


class Bocha(PacedEngine):
    spent = ("enough money",)  # It comes as a 403, like a refused key.

    @property
    def interval(self) -> float:
        return KEYED_INTERVAL

    def ask(self, query: str) -> list[SearchResult]:
        config = self.config
        body: dict[str, Any] = {"query": query, "summary": True, "count": self.count(50)}
        if config.time_range:
            body["freshness"] = f"one{config.time_range.title()}"
        for name, given in (
            ("include", config.include_domains),
            ("exclude", config.exclude_domains),
        ):
            if 0 < len(given) <= MAX_SITES:
                body[name] = "|".join(domains(given))
        match self.post(self.url("/v1/web-search"), body).get("data"):
            case dict(data) if data.get("webPages") is None:
                return []
            case {"webPages": {"value": pages}}:
                # Despite its name, `dateLastCrawled` is when a page was published.
                date = "datePublished dateLastCrawled"
                return self.results(
                    pages, title="name", snippet="summary snippet", date=date, site="siteName"
                )
        raise self.endpoint.garbled()


open_engine = partial(Bocha.open, "bocha")
