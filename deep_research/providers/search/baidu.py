"""Searches Baidu: by its API with a key, else by its pages, slowly and never past a captcha."""

import html
import math
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlencode, urlsplit

import httpx2

from deep_research.core.options import SearchConfig
from deep_research.core.settings import Settings
from deep_research.errors import BlockedError
from deep_research.messages import Message
from deep_research.providers.api_endpoint import Endpoint, Fault
from deep_research.providers.catalog import SEARCH_ENGINES
from deep_research.providers.http import BROWSER
from deep_research.providers.interfaces import SearchEngine, SearchResult
from deep_research.providers.search.baidu_api import Qianfan
from deep_research.providers.search.baidu_page import is_challenge, is_link, is_page, read_results
from deep_research.providers.search.dates import RANGE_DAYS
from deep_research.providers.search.rate_limits import PacedEngine
from deep_research.providers.search.web_engine import cut_query

QUERY_UNITS = 76
REST_SECONDS = 3600
HEADERS = {
    "User-Agent": BROWSER,
    "Accept": "text/html,application/xhtml+xml",
    "Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8",
}
TARGET = re.compile(
    r"""(?:location\.replace\(|\d;\s*url=)["']?(https?://[^"'\s>]+)""", re.IGNORECASE
)


def open_engine(config: SearchConfig, settings: Settings) -> SearchEngine:
    _, api = SEARCH_ENGINES["baidu"]
    if settings.get(api.key_variable):
        return Qianfan(Endpoint.open("baidu", api, settings), config)
    return KeylessBaidu.open("baidu", config, settings)


class KeylessBaidu(PacedEngine):
    @property
    def interval(self) -> float:
        return self.endpoint.settings.baidu_interval

    def ask(self, query: str) -> Iterator[SearchResult]:
        response = self._get(f"/s?{urlencode(self._parameters(query))}")
        results = read_results(response.text)
        if results is None:
            blocked = response.is_redirect or is_challenge(response.text)
            raise self.rest(REST_SECONDS) if blocked else self.endpoint.garbled()
        links_left, readable = self.config.max_results, not results
        for result in results:
            if is_link(result.url) and links_left:
                links_left -= 1
                result = replace(result, url=self._target(result.url))
            if is_page(result.url):
                readable = True
                yield result
        if not readable:
            raise self.endpoint.garbled()

    def _parameters(self, query: str) -> dict[str, str | int]:
        site = self.site_operator()
        parameters: dict[str, str | int] = {
            "wd": cut_query(query, QUERY_UNITS - len(site), wide=2) + site,
            "ie": "utf-8",
            "rn": math.ceil(self.count(50) / 10) * 10,
        }
        if self.config.time_range:
            now = int(time.time())
            start = now - RANGE_DAYS[self.config.time_range] * 86_400
            parameters["gpc"] = f"stf={start},{now}|stftype=1"
        return parameters

    def _target(self, link: str) -> str:
        """Return where one of Baidu's links leads, or an empty string.

        Only Baidu is asked, whatever host the link has.
        """
        response = self._get(f"/link?{urlsplit(link).query}")
        scripted = TARGET.search(response.text)
        target = response.headers.get("Location") or (
            html.unescape(scripted[1]) if scripted else ""
        )
        if "//wappass.baidu.com" in target or (not target and is_challenge(response.text)):
            raise self.rest(REST_SECONDS)
        return target

    def _get(self, path: str) -> httpx2.Response:
        response = self.request("GET", self.endpoint.base_url + path, headers=HEADERS)
        if response.status_code in (401, 403, 429):
            raise self.rest(REST_SECONDS)
        if response.is_server_error or response.status_code == 408:
            raise self.endpoint.failure(Fault.read(response))
        return response

    def refusal(self, seconds: float) -> BlockedError:
        return BlockedError(
            Message(
                "engine_baidu_blocked",
                where=self.endpoint.settings.where(
                    "BAIDU_API_KEY", "BOCHA_API_KEY", "TAVILY_API_KEY"
                ),
            ),
            seconds,
        )
