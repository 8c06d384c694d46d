"""Parses and writes a section's Markdown, as one tree of blocks, sentences and citations."""

from deep_research.prose.model_reply import SectionReply
from deep_research.prose.stored import StoredText, sentences_of
from deep_research.prose.structure import Entry

__all__ = ["Entry", "SectionReply", "StoredText", "sentences_of"]
