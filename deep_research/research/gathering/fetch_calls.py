"""Makes a step's calls to the provider that fetches pages, and pays for each page once."""

from dataclasses import dataclass, replace

from deep_research.core.hashing import key_of
from deep_research.core.records import Usage
from deep_research.evidence.addresses import page_identity
from deep_research.providers.interfaces import Fetched, PageFetcher
from deep_research.research.context import Context
from deep_research.sources.web_page import LONGEST_TEXT


@dataclass(frozen=True)
class FetchCaller:
    context: Context
    provider: PageFetcher

    def fetch(self, url: str) -> Fetched | None:
        address, journal = page_identity(url), self.context.journal
        # An address that the user gave is never sent, even if a search finds it too.
        if address in map(page_identity, self.context.report.sources):
            return None
        key = key_of("fetch", address)
        if (saved := journal.get(key)) is not None:
            return Fetched(saved["markdown"], saved["title"], Usage())
        journal.before_call()
        if (fetched := self.provider.fetch(url)) is None:
            return None
        fetched = replace(fetched, markdown=fetched.markdown[:LONGEST_TEXT])
        journal.put(key, {"markdown": fetched.markdown, "title": fetched.title}, fetched.usage)
        return fetched
