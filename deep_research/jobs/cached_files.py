"""Keeps the cache from holding the text of files that only deleted reports used."""

import sys
from pathlib import Path

from deep_research.core.options import layered
from deep_research.core.settings import Settings
from deep_research.providers.files.cache import FileCache
from deep_research.providers.files.discovery import roots
from deep_research.store import Store


def forget_unused(settings: Settings, store: Store) -> list[Path]:
    """Remove what no remaining report would read, and return whatever could not be removed."""
    used: set[Path] = set()
    for report in store.reports.recent(None, None, sys.maxsize):
        config = layered(report.defaults, report.options).get("search_api_config", {})
        used.update(roots(config.get("paths", ())))
    return FileCache(settings.cache_dir).keep_only(used)
