"""Searches the web with Zhipu, on the same key as its models."""

import math
from functools import partial
from typing import Any

import httpx2

from deep_research.errors import DeepResearchError
from deep_research.messages import Message
from deep_research.providers.api_endpoint import Fault
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.domain_filter import domains
from deep_research.providers.search.web_engine import NoResultsError, WebEngine, cut_query

QUERY_LIMIT = 70
ENGINE = "search_pro_sogou"
"""The cheaper `search_std` and `search_pro` often give no links, so nothing could be cited."""


class Zhipu(WebEngine):
    def ask(self, query: str) -> list[SearchResult]:
        body: dict[str, Any] = {
            "search_query": cut_query(query, QUERY_LIMIT),
            "search_engine": ENGINE,
            "search_intent": False,
            "count": math.ceil(self.count(50) / 10) * 10,
        }
        if self.config.time_range:
            body["search_recency_filter"] = f"one{self.config.time_range.title()}"
        if len(sites := domains(self.config.include_domains)) == 1:
            body["search_domain_filter"] = sites[0]
        rows = self.post(self.url("/web_search"), body).get("search_result")
        return self.results(rows, url="link", snippet="content", date="publish_date", site="media")

    def failure(self, response: httpx2.Response) -> DeepResearchError:
        fault = Fault.read(response)
        if "code=1703" not in fault.codes:  # Its error for a query that finds nothing.
            return super().failure(response)
        nothing = Message("engine_found_nothing", name=self.name, said=self.endpoint.said(fault))
        return NoResultsError(nothing, searched=True)


open_engine = partial(Zhipu.open, "zhipu")
