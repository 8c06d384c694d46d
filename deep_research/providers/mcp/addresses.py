"""Gives a server's document a URL of its own, so that it is never taken for a web page."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, quote, unquote, urlencode

SCHEME = "mcp://"


@dataclass(frozen=True)
class DocumentAddress:
    server: str
    id: str
    query: str = ""
    """A document that can't be fetched is read again by repeating the search that gave it."""
    link: str = ""
    """A person can open the document here. We never do."""

    @property
    def url(self) -> str:
        given = {"query": self.query, "link": self.link}
        rest = urlencode({name: value for name, value in given.items() if value}, safe=":/")
        return f"{SCHEME}{quote(self.server, '')}/{quote(self.id, '')}?{rest}".removesuffix("?")

    @classmethod
    def of(cls, url: str) -> Self:
        path, _, rest = url[len(SCHEME) :].partition("?")
        server, _, key = path.partition("/")
        given = dict(parse_qsl(rest))
        return cls(unquote(server), unquote(key), given.get("query", ""), given.get("link", ""))
