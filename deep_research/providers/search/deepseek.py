"""Searches the web with DeepSeek, on the same key as its models."""

from dataclasses import replace
from functools import partial

from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.dates import earliest, in_beijing
from deep_research.providers.search.web_engine import WebEngine, cut_query

QUERY_LIMIT = 128


class DeepSeek(WebEngine):
    def ask(self, query: str) -> list[SearchResult]:
        operators = self.site_operator()
        if self.config.time_range:
            operators += f" after:{earliest(self.config.time_range)}"
        query = cut_query(query, QUERY_LIMIT - len(operators)) + operators
        root = self.endpoint.base_url.removesuffix("/chat/completions").removesuffix("/v1")
        body = {"query": query, "count": self.count(50), "need_content": True}
        rows = self.post(f"{root}/v1/tools/search", body).get("results")
        results = self.results(
            rows, snippet="summary snippet", text="content", date="date", site="site_name"
        )
        # Its times are in UTC, where the day of a Chinese page starts on the day before.
        return [replace(r, date=in_beijing(r.date), media_type="text/markdown") for r in results]


open_engine = partial(DeepSeek.open, "deepseek")
