"""Measures the length of what is written."""

import re

from deep_research.core.depth import units_per_word
from deep_research.core.records import Section
from deep_research.evidence.text import WIDE
from deep_research.prose.stored import StoredText


def words_in(section: Section, language: str) -> int:
    """Count a section's words as a reader would, with its title and code but no citations."""
    parts = StoredText(section.text or "", section.claims).parts
    return count_words(" ".join([section.title, *(part.text for part in parts)]), language)


def count_words(text: str, language: str) -> int:
    """Count as Word does, for which each Chinese punctuation mark is a character too."""
    characters = len(WIDE.findall(text))
    words = sum(bool(re.search(r"\w", word)) for word in WIDE.sub(" ", text).split())
    return round((characters + words) / units_per_word(language))
