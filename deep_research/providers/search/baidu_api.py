"""Searches Qianfan, Baidu's official API, which the `baidu` engine uses when it has a key."""

from typing import Any

import httpx2

from deep_research.errors import ConfigError, DeepResearchError
from deep_research.messages import Message
from deep_research.providers.api_endpoint import Fault
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.domain_filter import domains
from deep_research.providers.search.rate_limits import KEYED_INTERVAL, PacedEngine
from deep_research.providers.search.web_engine import cut_query

QUERY_UNITS = 72
MAX_SITES = 20


class Qianfan(PacedEngine):
    spent = ("code=quota_user_daily",)

    @property
    def interval(self) -> float:
        return KEYED_INTERVAL

    def ask(self, query: str) -> list[SearchResult]:
        body: dict[str, Any] = {
            "messages": [{"role": "user", "content": cut_query(query, QUERY_UNITS, wide=2)}],
            "search_source": "baidu_search_v2",
            "resource_type_filter": [{"type": "web", "top_k": self.count(50)}],
        }
        if recency := self.config.time_range:
            body["search_recency_filter"] = "week" if recency == "day" else recency
        if 0 < len(sites := domains(self.config.include_domains)) <= MAX_SITES:
            body["search_filter"] = {"match": {"site": sites}}
        reply = self.post(self.url("/v2/ai_search/web_search"), body)
        references = reply.get("references")
        if references is None and reply.keys() & {"request_id", "requestId"}:
            return []  # How Qianfan says that there are no hits.
        # Its `content` is never the whole page.
        return self.results(references, snippet="content snippet", date="date", site="website")

    def failure(self, response: httpx2.Response) -> DeepResearchError:
        fault = Fault.read(response)
        if "code=276003" in fault.codes.split():
            said = self.endpoint.said(fault)
            return ConfigError(Message("engine_not_enabled", name=self.name, said=said))
        return super().failure(response)
