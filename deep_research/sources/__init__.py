"""The kinds of source. To add one, write a module beside this file and list it in `KINDS`."""

from deep_research.sources.kind import Readers, SourceKind
from deep_research.sources.local_file import LocalFile
from deep_research.sources.named_work import NamedWork
from deep_research.sources.server_document import ServerDocument
from deep_research.sources.web_page import WebPage

__all__ = ["Readers", "SourceKind", "kind_of_source"]

KINDS = (WebPage(), LocalFile(), ServerDocument(), NamedWork())
"""The first kind that owns a URL is that source's kind."""


def kind_of_source(url: str) -> SourceKind:
    return next(kind for kind in KINDS if kind.owns(url))
