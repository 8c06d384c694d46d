"""Searches the web with Exa, which supplies each page's text."""

from dataclasses import replace
from functools import partial
from typing import Any

from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.dates import earliest
from deep_research.providers.search.domain_filter import domains
from deep_research.providers.search.web_engine import WebEngine


class Exa(WebEngine):
    def ask(self, query: str) -> list[SearchResult]:
        config = self.config
        body: dict[str, Any] = {
            "query": query,
            "numResults": config.max_results,
            "contents": {"text": True},
        }
        if config.time_range:
            body["startPublishedDate"] = f"{earliest(config.time_range)}T00:00:00Z"
        if config.include_domains:  # Exa may refuse both lists at once.
            body["includeDomains"] = domains(config.include_domains)
        elif config.exclude_domains:
            body["excludeDomains"] = domains(config.exclude_domains)
        headers = {"x-api-key": self.endpoint.key}
        reply = self.checked(self.request("POST", self.url("/search"), json=body, headers=headers))
        results = self.results(reply.get("results"), text="text", date="publishedDate")
        return [replace(result, media_type="text/markdown") for result in results]


open_engine = partial(Exa.open, "exa")
