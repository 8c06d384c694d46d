"""Searches the web with Tavily, through its SDK."""

import io
import json
from dataclasses import replace
from functools import partial
from typing import Any

import requests
from requests.adapters import BaseAdapter
from tavily import TavilyClient

from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.domain_filter import domains
from deep_research.providers.search.web_engine import WebEngine, cut_query

QUERY_LIMIT = 400


class Tavily(WebEngine):
    spent = ("status=432", "status=433")

    def ask(self, query: str) -> list[SearchResult]:
        config, endpoint = self.config, self.endpoint
        with requests.Session() as session:
            session.trust_env = False
            for scheme in ("http://", "https://"):
                session.mount(scheme, _Bridge(self))
            client = TavilyClient(endpoint.key, api_base_url=endpoint.base_url, session=session)
            reply = client.search(
                cut_query(query, QUERY_LIMIT),
                max_results=config.max_results,
                include_raw_content="markdown",  # As "text", a table loses its columns.
                include_published_date=True,
                search_depth=config.search_depth,
                topic=config.topic,
                time_range=config.time_range,
                include_domains=domains(config.include_domains) or None,
                exclude_domains=domains(config.exclude_domains)[:150] or None,
            )
        rows = reply["results"]
        results = self.results(rows, snippet="content", text="raw_content", date="published_date")
        return [replace(result, media_type="text/markdown") for result in results]

    def fetch(self, url: str) -> tuple[str, str]:
        """Return a page's Markdown and its title. Both are empty if Tavily could not read it."""
        reply = self.post(self.url("/extract"), {"urls": [url], "format": "markdown"})
        page = next(iter(self.rows(reply.get("results"))), {})
        return page.get("raw_content", ""), page.get("title", "")


class _Bridge(BaseAdapter):
    """This carries the SDK's requests over the shared client, and sees each reply first.

    Left alone, `requests` has no SOCKS and no overall deadline, and the SDK drops Retry-After
    and turns a reply without `results` into no hits.
    """

    def __init__(self, engine: Tavily) -> None:
        super().__init__()
        self.engine = engine

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        engine = self.engine
        headers = {k: v for k, v in request.headers.items() if k != "Accept-Encoding"}
        reply = engine.request("POST", str(request.url), content=request.body, headers=headers)
        body = engine.checked(reply)
        if "results" not in body:
            raise engine.endpoint.garbled()
        response = requests.Response()
        response.status_code, response.raw = 200, io.BytesIO(json.dumps(body).encode())
        return response

    def close(self) -> None:
        """The connections belong to the shared client."""


open_engine = partial(Tavily.open, "tavily")
