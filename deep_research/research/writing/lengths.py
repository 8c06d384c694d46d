"""Measures what is written, so that the whole report comes out at the length that was planned."""

from collections.abc import Mapping, Sequence

from deep_research.core.depth import counts_characters, unit_of_length, units_per_word
from deep_research.core.options import combine
from deep_research.core.records import Report, Section
from deep_research.prose.length import words_in

LEAST_SHARE, MOST_SHARE = 0.75, 1.3
"""A section makes up for the others' lengths only within these shares of its own."""
DRAFT_TOKENS = 12_000
"""A report that needs a longer reply than this has no draft, and is written section by section."""
LEAST_DRAFT_TOKENS = 3000
"""A reply with a lower limit than this may end in the notes that come before its draft."""
WORDS_PER_FACT = 65
"""A report has room to explain one central fact in about this many words."""
CHARACTER_ALLOWANCE = 1.1
"""Word counts Chinese punctuation and Latin terms. Many readers don't, and find a fifth less."""


def longest_draft(report: Report) -> int:
    """Return the limit on a reply that holds a draft. A `max_tokens` that the user set still holds."""
    chosen = combine({"max_tokens": DRAFT_TOKENS}, report.defaults, report.options)
    return min(chosen.max_tokens, DRAFT_TOKENS)


def length_per_fact(language: str) -> str:
    return length_in_words(WORDS_PER_FACT, language)


def fact_count(words: int) -> int:
    """Return how many central facts a report of so many words should carry."""
    return max(round(words / WORDS_PER_FACT), 3)


def most_words(words: int, language: str) -> int:
    """Return the most that a draft may have, if it is to be near `words` for every reader."""
    return round(words * CHARACTER_ALLOWANCE) if counts_characters(language) else words


def usual_words(report: Report, section: Section) -> int:
    """Return the length of a section that no storyline has given one."""
    return report.effort.words if section.research else report.effort.words // 2


def words_to_write(
    section: Section, planned: Mapping[int, int], written: Sequence[Section], language: str
) -> int:
    """Return the section's planned length, corrected for how the `written` sections came out."""
    done = {other.id: words_in(other, language) for other in written}
    unwritten = sum(words for section_id, words in planned.items() if section_id not in done)
    share = (sum(planned.values()) - sum(done.values())) / unwritten
    return round(planned[section.id] * min(max(share, LEAST_SHARE), MOST_SHARE))


def length_in_words(words: int, language: str) -> str:
    """Word a length for a prompt, as writers of the language measure it."""
    return f"{round(words * units_per_word(language), -1):.0f} {unit_of_length(language)}"
