"""The base class of every web engine, which makes requests and cleans and filters results."""

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar, Self

import httpx2

from deep_research.core.options import SearchConfig
from deep_research.core.records import Usage
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, ContentRefusedError, DeepResearchError, TransientError
from deep_research.evidence.text import clean, one_line
from deep_research.messages import Message
from deep_research.providers.api_endpoint import Endpoint, Fault, json_body
from deep_research.providers.catalog import SEARCH_ENGINES, Keyless, search_price
from deep_research.providers.http import api_client
from deep_research.providers.interfaces import Found, Paces, SearchResult
from deep_research.providers.search.dates import earliest, normal_date
from deep_research.providers.search.domain_filter import domains, host_of, is_wanted

TIMEOUT_SECONDS = 45.0
HIGHLIGHT = re.compile(r"</?(?:em|b|strong|mark)>", re.IGNORECASE)
ENTITY = re.compile(r"&#?\w{1,10};")


class NoResultsError(DeepResearchError):
    """A query has no results, for a reason that the report should tell. It is not an outage."""

    def __init__(self, message: Message, *, searched: bool) -> None:
        super().__init__(message)
        self.searched = searched


@dataclass(frozen=True)
class WebEngine(ABC):
    """An adapter supplies `ask`; `search` holds it to the report's search options."""

    endpoint: Endpoint
    config: SearchConfig
    paces: Paces | None = None

    spent: ClassVar[tuple[str, ...]] = ()
    """A quota is used up if a fault's status, codes or message has one of these, in lower case."""

    @classmethod
    def open(cls, name: str, config: SearchConfig, settings: Settings) -> Self:
        return cls(Endpoint.open(name, SEARCH_ENGINES[name][0], settings), config)

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def cost(self) -> float | None:
        """Return the list price of one search in US dollars."""
        return search_price(self.name, self.config, self.endpoint.settings)

    @abstractmethod
    def ask(self, query: str) -> Iterable[SearchResult]:
        """Return the engine's results as it gave them, best first."""

    def search(self, query: str) -> Found:
        if not (query := one_line(query)):
            return Found((), Usage())
        try:
            results = tuple(islice(self._wanted(self.ask(query)), self.config.max_results))
        except ContentRefusedError as refusal:
            # Neither a retry nor a setting can help, and the other queries may do well.
            warning = Message("engine_query_refused", cause=refusal.message)
            return Found((), Usage(searches=1), (warning,))
        except NoResultsError as none:
            usage = Usage(searches=1, cost_usd=self.cost) if none.searched else Usage()
            return Found((), usage, (none.message,))
        return Found(results, Usage(searches=1, cost_usd=self.cost))

    def _wanted(self, results: Iterable[SearchResult]) -> Iterator[SearchResult]:
        config, seen = self.config, set()
        since = str(earliest(config.time_range)) if config.time_range else ""
        for result in map(_tidy, results):
            if result.url in seen or (result.date and result.date < since):
                continue
            if is_wanted(result.url, config):
                seen.add(result.url)
                yield replace(result, found_by=self.name)

    def count(self, most: int) -> int:
        """Return how many results to ask for: extra when some are likely to be filtered out here."""
        config = self.config
        filtered = config.include_domains or config.exclude_domains or config.time_range
        return min(config.max_results * (4 if filtered else 1), most)

    def site_operator(self) -> str:
        """Return ` site:…` if exactly one domain is included.

        Engines disagree on what several mean.
        """
        sites = domains(self.config.include_domains)
        return f" site:{sites[0]}" if len(sites) == 1 and len(sites[0]) <= 40 else ""

    def url(self, path: str) -> str:
        """Join the path to the base URL.

        That may already end with the start of the path, as vendors print it both ways.
        """
        base = self.endpoint.base_url
        parts = path.split("/")
        starts = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
        own = httpx2.URL(base).path
        return base.removesuffix(next(filter(own.endswith, starts))) + path

    def request(self, method: str, url: str, **arguments: Any) -> httpx2.Response:
        """Return the response, whatever its status, within TIMEOUT_SECONDS in all."""
        client = api_client(self.endpoint.proxy)
        try:
            return client.request(method, url, timeout=TIMEOUT_SECONDS, **arguments)
        except httpx2.ReadTimeout:
            raise TransientError(
                Message("engine_timeout", name=self.name, seconds=TIMEOUT_SECONDS)
            ) from None
        except httpx2.RequestError as error:
            raise self.endpoint.unreachable(error) from None

    def post(self, url: str, body: dict[str, Any]) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self.endpoint.key}"}
        return self.checked(self.request("POST", url, json=body, headers=headers))

    def checked(self, response: httpx2.Response) -> dict[str, Any]:
        """Return the JSON object in a response. Raise if it tells of an error, even under a 200."""
        body = json_body(response)
        if response.status_code != 200:
            raise self.failure(response)
        if not isinstance(body, dict):
            raise self.endpoint.garbled()
        if (
            body.get("error")
            or body.get("detail")
            or str(body.get("code") or 0) not in ("0", "200")
        ):
            raise self.failure(response)
        return body

    def failure(self, response: httpx2.Response) -> DeepResearchError:
        endpoint, fault = self.endpoint, Fault.read(response)
        if isinstance(endpoint.service, Keyless):
            return self.keyless_failure(response)
        # Most vendors send this as a 429, like throttling, though no retry can outlast it.
        told = f"status={fault.status} {fault.codes} {fault.message}".lower()
        if not any(sign in told for sign in self.spent):
            return endpoint.failure(fault)
        name, said, key = self.name, endpoint.said(fault), endpoint.service.key_variable
        if endpoint.key:
            return ConfigError(Message("engine_quota_spent", name=name, said=said))
        where = endpoint.settings.where(key)
        return ConfigError(
            Message("engine_allowance_spent", name=name, said=said, key=key, where=where)
        )

    def keyless_failure(self, response: httpx2.Response) -> DeepResearchError:
        """Return the error for a bad status from an engine that has no key or account to blame."""
        endpoint, fault = self.endpoint, Fault.read(response)
        if fault.status in (408, 425, 429) or fault.status >= 500:
            return endpoint.failure(fault)
        return ConfigError(
            Message(
                "engine_did_not_search",
                name=self.name,
                address=endpoint.address,
                said=endpoint.said(fault),
                variable=endpoint.service.url_variable,
            )
        )

    def results(self, listed: object, **fields: str) -> list[SearchResult]:
        """Make results from a JSON list.

        `fields` say what its rows call a result's fields, where that differs. Of several names with
        spaces between them, the first that has a value counts.
        """
        fields = {"url": "url", "title": "title", "snippet": "snippet"} | fields

        def result(row: dict[str, str]) -> SearchResult:
            values: dict[str, Any] = {
                field: next(filter(None, map(row.get, names.split())), "")
                for field, names in fields.items()
            }
            return SearchResult(**values)

        return list(map(result, self.rows(listed, fields["url"])))

    def rows(self, listed: object, url: str = "url") -> list[dict[str, str]]:
        """Return the rows of a JSON list, with their text and number fields as strings."""
        if not isinstance(listed, list):
            raise self.endpoint.garbled()
        rows = [
            {name: str(value) for name, value in row.items() if isinstance(value, str | int)}
            for row in listed
            if isinstance(row, dict) and row.get(url) and isinstance(row[url], str)
        ]
        if listed and not rows:
            raise self.endpoint.garbled()
        return rows


def cut_query(query: str, limit: int, wide: int = 1) -> str:
    """Cut the query to `limit` units, between words if possible.

    A non-ASCII character counts as `wide` units.
    """
    used = 0
    for index, character in enumerate(query):
        used += 1 if character.isascii() else wide
        if used > limit:
            space = query.rfind(" ", 0, index + 1)
            return query[: space if space > index * 0.7 else index]
    return query


def _tidy(result: SearchResult) -> SearchResult:
    url = one_line(result.url).replace(" ", "%20")
    return replace(
        result,
        url=url,
        title=plain(result.title) or host_of(url),
        snippet=plain(result.snippet),
        text=clean(result.text).strip(),
        date=normal_date(result.date),
        site=plain(result.site),
    )


def plain(text: str) -> str:
    # Only highlighting is markup: `vector<int>` and `?a=1&copy=2` are what the page says.
    return one_line(ENTITY.sub(lambda entity: html.unescape(entity[0]), HIGHLIGHT.sub("", text)))
