"""Reads documents, cuts them into passages, ranks those and checks claims against them."""

from deep_research.evidence.claims import Verdict, check_claim
from deep_research.evidence.document import Document
from deep_research.evidence.passages import Passage, PassageIndex
from deep_research.evidence.reading import read_document

__all__ = ["Document", "Passage", "PassageIndex", "Verdict", "check_claim", "read_document"]
