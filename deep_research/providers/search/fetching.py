"""Has DeepSeek or Tavily fetch a page, at the address and with the key of its search."""

import time
from dataclasses import dataclass
from importlib import import_module

from deep_research.core.options import Options, SearchConfig
from deep_research.core.records import Usage
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, ContentRefusedError, TransientError
from deep_research.evidence.text import clean, one_line
from deep_research.providers.catalog import FETCH_USD, fetching_provider, has_key
from deep_research.providers.interfaces import Fetched, PageFetcher
from deep_research.providers.search.domain_filter import is_wanted

RETRIED = ("provider_limiting", "provider_busy")
"""These faults get a second try. One that took the whole timeout does not."""
SHORTEST_WAIT, LONGEST_WAIT = 1, 5


def open_fetcher(options: Options, settings: Settings) -> PageFetcher | None:
    """Open the provider that fetches the pages which turn us away, if the report has one."""
    name = fetching_provider(options, settings)
    if name is None or not has_key(name, settings):
        return None
    return _Fetcher(name, options.search_api_config, settings)


@dataclass(frozen=True)
class _Fetcher:
    name: str
    config: SearchConfig
    settings: Settings

    def fetch(self, url: str) -> Fetched | None:
        if not is_wanted(url, self.config):
            return None
        try:
            markdown, title = self._ask(url)
        except (TransientError, ConfigError, ContentRefusedError):
            # One page is not worth stopping for. The report warns that it was not read.
            return None
        if not (markdown := clean(markdown).strip()):
            return None
        return Fetched(markdown, one_line(title), Usage(cost_usd=FETCH_USD[self.name]))

    def _ask(self, url: str) -> tuple[str, str]:
        # Most steps fetch nothing, so the adapter is imported only for a page that needs it.
        engine = import_module(f"{__package__}.{self.name}").open_engine(self.config, self.settings)
        try:
            markdown, title = engine.fetch(url)
        except TransientError as error:
            if error.message.id not in RETRIED or error.retry_after > LONGEST_WAIT:
                raise
            time.sleep(max(error.retry_after, SHORTEST_WAIT))
            markdown, title = engine.fetch(url)
        return markdown, title
