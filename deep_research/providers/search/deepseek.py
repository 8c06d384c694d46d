"""Searches the web with DeepSeek, on the same key as its models."""

from dataclasses import replace
from functools import partial

from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.dates import earliest, in_beijing
from deep_research.providers.search.domain_filter import domains
from deep_research.providers.search.web_engine import WebEngine, cut_query

QUERY_LIMIT = 128
OPERATOR_ROOM = 64


class DeepSeek(WebEngine):
    def ask(self, query: str) -> list[SearchResult]:
        operators = self._site_operators()
        if self.config.time_range:
            operators += f" after:{earliest(self.config.time_range)}"
        query = cut_query(query, QUERY_LIMIT - len(operators)) + operators
        body = {"query": query, "count": self.count(50), "need_content": True}
        rows = self.post(self._tool("search"), body).get("results")
        results = self.results(
            rows, snippet="summary snippet", text="content", date="date", site="site_name"
        )
        # Its times are in UTC, where the day of a Chinese page starts on the day before.
        return [replace(r, date=in_beijing(r.date), media_type="text/markdown") for r in results]

    def fetch(self, url: str) -> tuple[str, str]:
        """Return a page's Markdown and its title."""
        reply = self.post(self._tool("fetch"), {"url": url})
        if not isinstance(content := reply.get("content"), str):
            raise self.endpoint.garbled()
        return content, str(reply.get("title") or "")

    def _tool(self, name: str) -> str:
        root = self.endpoint.base_url.removesuffix("/chat/completions").removesuffix("/v1")
        return f"{root}/v1/tools/{name}"

    def _site_operators(self) -> str:
        """Name all the included domains or none, and then as many exclusions as there is room for."""
        operators = " OR".join(f" site:{site}" for site in domains(self.config.include_domains))
        if len(operators) > OPERATOR_ROOM:
            operators = ""
        for site in domains(self.config.exclude_domains):
            if len(longer := f"{operators} -site:{site}") <= OPERATOR_ROOM:
                operators = longer
        return operators


open_engine = partial(DeepSeek.open, "deepseek")
