"""Reads documents, cuts them into passages, ranks those and checks claims against them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deep_research.evidence.claims import Verdict, check_claim
    from deep_research.evidence.document import Document
    from deep_research.evidence.passages import Passage, PassageIndex
    from deep_research.evidence.reading import read_document

__all__ = ["Document", "Passage", "PassageIndex", "Verdict", "check_claim", "read_document"]
_MODULES = {
    "Document": "document",
    "Passage": "passages",
    "PassageIndex": "passages",
    "Verdict": "claims",
    "check_claim": "claims",
    "read_document": "reading",
}


def __getattr__(name: str) -> object:
    # On demand, so that a small module such as `text` can be imported without every reader.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
