"""Paces the engines that limit each visitor: requests take turns, and rest after a refusal."""

import hashlib
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

import httpx2

from deep_research.core.records import Pace
from deep_research.errors import TransientError
from deep_research.messages import Message
from deep_research.providers.search.web_engine import TIMEOUT_SECONDS, WebEngine

KEYED_INTERVAL = 1.0
"""Brave's cheapest plan allows one search a second. The limits of Qianfan and Bocha are unknown."""
LOOK_SECONDS = 1.0
"""A waiting request looks again this often: another worker may end its turn early, or be refused."""


class _OwnPaces:
    """This keeps the paces in memory, for a process such as `doctor` that has no database."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._saved: dict[str, tuple[float, Pace]] = {}

    @contextmanager
    def changing(self, key: str) -> Iterator[Pace]:
        with self._lock:
            now = time.monotonic()
            at, pace = self._saved.get(key, (now, Pace()))
            pace = pace.after(now - at)
            yield pace
            self._saved[key] = now, pace


_paces = _OwnPaces()
_queues: dict[str, threading.Lock] = {}
"""These locks let only one thread of a process keep looking for an engine's next turn."""


class PacedEngine(WebEngine):
    one_at_a_time: ClassVar[bool] = False
    """If this is true, `interval` counts from the end of the last request, not its start."""

    @property
    @abstractmethod
    def interval(self) -> float:
        """Return the seconds to leave between requests."""

    def refusal(self, seconds: float) -> TransientError:
        """Return the error for a rest. Its words never vary, so that a report shows them once."""
        return TransientError(Message("engine_resting", name=self.name), seconds)

    def request(self, method: str, url: str, **arguments: Any) -> httpx2.Response:
        self._take_turn()
        try:
            return super().request(method, url, **arguments)
        finally:
            if self.one_at_a_time:
                with self._pace() as pace:
                    pace.wait = self.interval

    def rest(self, seconds: float) -> TransientError:
        """Send nothing for this long, and return the error to raise."""
        with self._pace() as pace:
            pace.rest = seconds
        return self.refusal(seconds)

    def _take_turn(self) -> None:
        with _queues.setdefault(self._key, threading.Lock()):
            while True:
                with self._pace() as pace:
                    if not (pace.rest or pace.wait):
                        # A turn runs out with its request, even if the worker is killed.
                        pace.wait = self.interval + (TIMEOUT_SECONDS if self.one_at_a_time else 0)
                        return
                if pace.rest:
                    raise self.refusal(pace.rest)
                time.sleep(min(pace.wait, LOOK_SECONDS))

    def _pace(self) -> AbstractContextManager[Pace]:
        return (self.paces or _paces).changing(self._key)

    @property
    def _key(self) -> str:
        """Return the key of the pace. It hashes the address, where some gateways keep a secret."""
        return f"{self.name} {hashlib.sha256(self.endpoint.base_url.encode()).hexdigest()[:16]}"
