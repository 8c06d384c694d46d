"""Fetches the style sheets that pages link to, without keeping a page waiting long."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urljoin

from deep_research.errors import UnreadableError
from deep_research.evidence.reading.linked_sheets import LARGEST_SHEET, sheet_links, style_element

WAIT_SECONDS = 1.5
"""A sheet is waited for until this long after it was first asked for. A later page may still get it."""
REMEMBERED = 64


class StyleSheets:
    """`download` is given a sheet's address, and whether the page that needs it is on the intranet."""

    def __init__(self, download: Callable[[str, bool], bytes]) -> None:
        self._download = download
        self._started = lru_cache(REMEMBERED)(self._start)

    def of_page(self, page: bytes, url: str, is_on_intranet: bool) -> bytes:
        """Return markup to add to the page, with those of its sheets that arrive in time."""
        waiting, found = [], []
        for href, media in sheet_links(page.decode("utf-8", "replace")).items():
            with suppress(ValueError):
                waiting.append((media, *self._started(urljoin(url, href), is_on_intranet)))
        for media, sheet, until in waiting:
            with suppress(TimeoutError):
                found.append(style_element(sheet.result(max(until - time.monotonic(), 0)), media))
        return "".join(found).encode()

    def _start(self, url: str, is_on_intranet: bool) -> tuple[Future[bytes], float]:
        sheet: Future[bytes] = Future()

        def fetch() -> None:
            try:
                data = self._download(url, is_on_intranet)
            except UnreadableError:
                data = b""
            sheet.set_result(data if len(data) <= LARGEST_SHEET else b"")

        threading.Thread(target=fetch, daemon=True).start()
        return sheet, time.monotonic() + WAIT_SECONDS
