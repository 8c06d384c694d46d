"""Searches the user's own files."""

import os
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from deep_research.core.options import FILES_ENGINE
from deep_research.core.records import Usage
from deep_research.core.settings import Settings
from deep_research.evidence import Document, Passage, PassageIndex
from deep_research.evidence.language import detect_language, language_name
from deep_research.evidence.text import count_tokens
from deep_research.messages import Message
from deep_research.providers.files.discovery import path_of, roots
from deep_research.providers.files.library import Library, ReadScans, open_library
from deep_research.providers.interfaces import Found
from deep_research.providers.reader_pool import Check, carry_on

# A web result brings a whole page; a result here brings one passage.
PASSAGES_PER_RESULT = 3
SAMPLE = 60


class LocalSearch:
    """This search engine looks in the user's files.

    The files are looked at once, when first needed, which raises ConfigError if none is readable.
    `cache` is the folder for their index, and `check` raises when reading them must stop.
    """

    name = FILES_ENGINE

    def __init__(
        self,
        paths: Sequence[str],
        max_results: int,
        cache: Path | None = None,
        check: Check = carry_on,
        read_scans: ReadScans | None = None,
    ) -> None:
        self._paths, self._max_results = tuple(paths), max_results
        self._cache, self._check = cache or Settings.load().cache_dir, check
        self._opened: tuple[Library, tuple[Message, ...]] | None = None
        self._read_scans = read_scans
        self._lock = threading.Lock()

    @property
    def index(self) -> PassageIndex:
        return self._open()[0].index

    @property
    def warnings(self) -> tuple[Message, ...]:
        """Return what was left out in reading the files, and why."""
        return self._open()[1]

    @property
    def files(self) -> dict[str, int]:
        """Return the readable files' names, each with its number of passages."""
        return self._open()[0].files

    @property
    def languages(self) -> list[str]:
        """Return the languages that a good part of the text is in, judging by a sample."""
        passages = self.index.passages
        sample = [passages[n].text for n in range(0, len(passages), len(passages) // SAMPLE + 1)]
        # A table or a few words have no telling grammar, and would pass for English.
        prose = [text for text in sample if "|" not in text and count_tokens(text) > 40] or sample
        counts = Counter(map(detect_language, prose)).most_common()
        return [language_name(code) for code, count in counts if count * 8 >= len(prose)]

    def documents_of(self, passages: Sequence[Passage]) -> tuple[Document, ...]:
        return tuple(map(self._open()[0].document, dict.fromkeys(p.url for p in passages)))

    def read_again(self, url: str) -> Document | Message:
        """Return the file as it is now, or why it can't be had.

        One on a missing drive is not gone.
        """
        path = path_of(url)
        places = [root.parent if root == path else root for root in roots(self._paths)]
        if not os.path.lexists(path):
            is_gone = any(place in path.parents and os.path.isdir(place) for place in places)  # noqa: PTH112
            return Message("unreadable_gone") if is_gone else Message("file_out_of_reach")
        with suppress(KeyError):
            return self._open()[0].document(url)
        return Message("file_left_out")

    def search(self, query: str) -> Found:
        passages = self.index.evidence(query, PASSAGES_PER_RESULT * self._max_results)
        documents = self.documents_of(passages)
        return Found((), Usage(searches=1), self.warnings, tuple(passages), documents)

    def _open(self) -> tuple[Library, tuple[Message, ...]]:
        with self._lock:
            self._opened = self._opened or open_library(
                self._paths, self._cache, self._check, self._read_scans
            )
            return self._opened
