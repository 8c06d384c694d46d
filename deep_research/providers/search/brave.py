"""Searches the web with Brave."""

from dataclasses import replace
from functools import partial

import httpx2

from deep_research.errors import DeepResearchError
from deep_research.evidence.language import detect_language
from deep_research.providers.api_endpoint import Fault
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.rate_limits import KEYED_INTERVAL, PacedEngine
from deep_research.providers.search.web_engine import cut_query

QUERY_LIMIT, MAX_WORDS = 400, 50
LOCALES = {
    "zh": ("zh-hans", "CN"),
    "zh-TW": ("zh-hant", "TW"),
    "ja": ("jp", "JP"),
    "ko": ("ko", "KR"),
    "de": ("de", "DE"),
    "fr": ("fr", "FR"),
    "es": ("es", "ES"),
    "it": ("it", "IT"),
    "nl": ("nl", "NL"),
    "pt": ("pt-br", "BR"),
    "ru": ("ru", "RU"),
    "ar": ("ar", "SA"),
}
"""These are Brave's names for a language and its country. It assumes English and the US."""


class Brave(PacedEngine):
    spent = ("code=quota_limited", "code=usage_limit_exceeded")

    @property
    def interval(self) -> float:
        return KEYED_INTERVAL

    def ask(self, query: str) -> list[SearchResult]:
        site = self.site_operator()
        most_words = MAX_WORDS - 1 if site else MAX_WORDS
        words = cut_query(query, QUERY_LIMIT - len(site)).split()[:most_words]
        asked = {"q": " ".join(words) + site, "count": self.count(20), "result_filter": "web"}
        if locale := LOCALES.get(detect_language(query)):
            asked["search_lang"], asked["country"] = locale
        if self.config.time_range:
            asked["freshness"] = f"p{self.config.time_range[0]}"
        headers = {"X-Subscription-Token": self.endpoint.key, "Accept": "application/json"}
        url = self.url("/res/v1/web/search")
        match self.checked(self.request("GET", url, params=asked, headers=headers)):
            case {"web": {"results": rows}}:
                return self.results(rows, snippet="description", date="page_age")
            case {"type": "search"}:  # With no hits, `web` is left out.
                return []
        raise self.endpoint.garbled()

    def failure(self, response: httpx2.Response) -> DeepResearchError:
        fault = Fault.read(response)
        if "SUBSCRIPTION_TOKEN_INVALID" in fault.codes:  # It comes as a 422, like a bad parameter.
            return self.endpoint.failure(replace(fault, codes="invalid_api_key"))
        return super().failure(response)


open_engine = partial(Brave.open, "brave")
