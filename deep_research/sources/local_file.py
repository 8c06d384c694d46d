"""One of the user's own files. An upload is a local file that is kept in the data folder."""

from collections import Counter
from collections.abc import Collection
from posixpath import commonpath
from urllib.parse import unquote

from deep_research.core.hashing import key_of
from deep_research.errors import ConfigError, UnreadableError
from deep_research.evidence import Document
from deep_research.messages import Message
from deep_research.providers.interfaces import SearchResult
from deep_research.sources.kind import Readers, SourceKind


class LocalFile(SourceKind):
    """Its links are not followed, because a site would learn that someone is reading the file."""

    is_private = True
    is_cited_by_own_title = True

    def owns(self, url: str) -> bool:
        return url.lower().startswith("file:/")

    def read(self, known: SearchResult, readers: Readers) -> Document:
        library = readers.files()
        try:
            found = library.read_again(known.url) if library else Message("file_left_out")
        except ConfigError:  # None of the files can be read.
            found = Message("file_left_out")
        if isinstance(found, Message):
            raise UnreadableError(found)
        return found

    def address(self, document: Document) -> str:
        """Reading a file is free, so a file that has changed is at once a new source."""
        return key_of(document.url, document.text, *(figure.key for figure in document.figures))

    def folders(self, cited: Collection[str]) -> dict[str, str]:
        paths = {url: tuple(url.split("/")[3:]) for url in cited}
        endings = Counter(parts[n:] for parts in paths.values() for n in range(len(parts)))
        shared = commonpath(list(cited)).count("/")
        folders = {}
        for url, parts in paths.items():
            # A folder or two below the one that all share say which collection a file is from.
            kept = len(parts) - shared if shared > 1 and 0 < len(parts) - shared <= 3 else 1
            while kept < len(parts) and endings[parts[-kept:]] > 1:
                kept += 1
            folders[url] = unquote("".join(f"{part}/" for part in parts[-kept:-1]))
        return folders

    def file_name(self, url: str) -> str:
        return unquote(url.rpartition("/")[2])
