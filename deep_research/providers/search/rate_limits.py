"""Engines that limit each visitor: requests take turns, and stop for a while after a refusal."""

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
from deep_research.providers.search.web import TIMEOUT_SECONDS, WebEngine

LOOK_SECONDS = 1.0
"""While waiting: another worker may end its turn early, or be refused."""


class _OwnPaces:
    """For a process that was given no database to share them in, such as `doctor`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._saved: dict[str, tuple[float, Pace]] = {}

    @contextmanager
    def changing(self, key: str) -> Iterator[Pace]:
        with self._lock:
            now = time.monotonic()
            at, pace = self._saved.get(key, (now, Pace()))
            yield (pace := pace.after(now - at))
            self._saved[key] = now, pace


_paces = _OwnPaces()
_queues: dict[str, threading.Lock] = {}
"""So that only one thread of a process keeps looking for an engine's next turn."""


class PacedEngine(WebEngine):
    one_at_a_time: ClassVar[bool] = False
    """Whether `interval` counts from the end of the last request, rather than from its start."""

    @property
    @abstractmethod
    def interval(self) -> float:
        """Seconds between requests."""

    def refusal(self, seconds: float) -> TransientError:
        """The error during a rest. Its words never vary, so that a report shows them once."""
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
        """Send nothing for this long. Returns the error to raise."""
        with self._pace() as pace:
            pace.rest = seconds
        return self.refusal(seconds)

    def _take_turn(self) -> None:
        with _queues.setdefault(self._key, threading.Lock()):
            while True:
                with self._pace() as pace:
                    if not (pace.rest or pace.wait):
                        # A turn runs out with its request, even if the worker is killed.
                        pace.wait = self.interval + TIMEOUT_SECONDS * self.one_at_a_time
                        return
                if pace.rest:
                    raise self.refusal(pace.rest)
                time.sleep(min(pace.wait, LOOK_SECONDS))

    def _pace(self) -> AbstractContextManager[Pace]:
        return (self.paces or _paces).changing(self._key)

    @property
    def _key(self) -> str:
        """With a digest, since some gateways keep a secret in their address."""
        return f"{self.name} {hashlib.sha256(self.endpoint.base_url.encode()).hexdigest()[:16]}"
