"""Searches DuckDuckGo's HTML pages.

The `ddgs` library would report a captcha or an outage as no results.

The parser follows the markup that other open-source clients read, and has not met a real page.
"""

import re
from functools import partial
from urllib.parse import parse_qs

from deep_research.errors import BlockedError
from deep_research.evidence.reading.html_tree import Element, parse
from deep_research.messages import Message
from deep_research.providers.http import BROWSER
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.domain_filter import host_of
from deep_research.providers.search.rate_limits import PacedEngine
from deep_research.providers.search.web_engine import cut_query

QUERY_LIMIT = 400
INTERVAL_SECONDS = 2.0
REST_SECONDS = 120.0
BLOCKED = (202, 403, 418, 429)
BANG = re.compile(r"(?<!\S)[!\\]+")  # It asks for a redirect to another site.
CHALLENGE = "//*[@id = 'challenge-form' or contains(@class, 'anomaly-modal')]"
NO_HITS = "//*[contains(@class, 'no-result')]"
CARDS = "//div[contains(@class, 'web-result')][not(contains(@class, 'result--'))]"
DATE = re.compile(r"\d{4}-\d\d-\d\d(?=T\d\d:)")


class DuckDuckGo(PacedEngine):
    @property
    def interval(self) -> float:
        return INTERVAL_SECONDS

    def refusal(self, seconds: float) -> BlockedError:
        return BlockedError(Message("engine_duckduckgo_blocked"), seconds)

    def ask(self, query: str) -> list[SearchResult]:
        page = self._page(query)
        if page.xpath(CHALLENGE):
            raise self.rest(REST_SECONDS)
        results = [result for card in page.xpath(CARDS) if (result := _result(card))]
        if not results and not page.xpath(NO_HITS):
            raise self.endpoint.garbled()
        return results

    def _page(self, query: str) -> Element:
        words = cut_query(BANG.sub("", query), QUERY_LIMIT) + self.site_operator()
        form = {"q": words, "b": "", "kl": "wt-wt"}
        if self.config.time_range:
            form["df"] = self.config.time_range[0]
        url = self.url("/html/")
        headers = {"User-Agent": BROWSER, "Referer": f"{self.endpoint.address}/"}
        response = self.request("POST", url, data=form, headers=headers)
        if response.status_code in BLOCKED:
            raise self.rest(REST_SECONDS)
        if response.status_code != 200:
            raise self.failure(response)
        return parse(response.text)


def _result(card: Element) -> SearchResult | None:
    url = str(card.xpath("string(.//h2/a/@href)"))
    if re.match(r"((https?:)?//duckduckgo\.com)?/l/\?", url):
        url = parse_qs(url.partition("?")[2]).get("uddg", [""])[0]
    if not host_of(url) or "//duckduckgo.com/y.js" in url:  # The second is an advertisement.
        return None
    date = DATE.search(card.xpath("string(.//*[contains(@class, 'result__extras')])"))
    return SearchResult(
        url=url,
        title=card.xpath("string(.//h2/a)"),
        snippet=card.xpath("string(.//*[contains(@class, 'result__snippet')])"),
        date=date[0] if date else "",
    )


open_engine = partial(DuckDuckGo.open, "duckduckgo")
