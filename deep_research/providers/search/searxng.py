"""Searches a SearXNG instance of the user's choosing."""

import re
from typing import Any

from deep_research.core.options import SearchConfig
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, TransientError
from deep_research.messages import Message
from deep_research.providers.interfaces import SearchEngine, SearchResult
from deep_research.providers.search.web_engine import NoResultsError, WebEngine, cut_query

QUERY_LIMIT = 400
SURE_TO_HIT = "news"
# At the start of a word these choose an engine, a language or a timeout, or ask for a redirect.
SYNTAX = re.compile(r"(?<!\S)[!:<]+")


def open_engine(config: SearchConfig, settings: Settings) -> SearchEngine:
    try:
        return SearXNG.open("searxng", config, settings)
    except ConfigError:
        where = settings.where("SEARXNG_BASE_URL")
        raise ConfigError(Message("engine_searxng_unset", where=where)) from None


class SearXNG(WebEngine):
    def ask(self, query: str) -> list[SearchResult]:
        asked = {"q": cut_query(SYNTAX.sub("", query), QUERY_LIMIT) + self.site_operator()}
        if self.config.time_range:
            asked["time_range"] = self.config.time_range
        reply = self._reply(asked)
        results = self.results(reply.get("results"), snippet="content", date="publishedDate")
        if results or not (silent := reply.get("unresponsive_engines")):
            return results
        # A reply names the engines that failed, but not whether any other was asked.
        address, engines = self.endpoint.address, self.endpoint.quote(_listed(silent))
        if self.rows(self._reply({"q": SURE_TO_HIT}).get("results")):
            partly = Message("engine_searxng_partly_silent", address=address)
            raise NoResultsError(partly, searched=True)
        raise TransientError(Message("engine_searxng_silent", address=address, engines=engines))

    def _reply(self, asked: dict[str, str]) -> dict[str, Any]:
        response = self.request("GET", self.url("/search"), params=asked | {"format": "json"})
        if response.status_code == 403:
            raise ConfigError(Message("engine_searxng_no_json", address=self.endpoint.address))
        return self.checked(response)


def _listed(silent: object) -> str:
    """List the engines that failed. Each comes as a pair: its name, and what went wrong."""
    engines = silent if isinstance(silent, list) else [silent]
    return ", ".join(
        sorted(": ".join(map(str, e)) if isinstance(e, list) else str(e) for e in engines)
    )
