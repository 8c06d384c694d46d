"""What each `depth` means, and how a report's length is measured."""

from dataclasses import dataclass, replace

TOKENS_PER_WORD = 2
"""This is generous, because citations and tables count too, and a writer may run over."""
CHARACTERS_PER_WORD = 1.6
SHORTEST, LONGEST = 50, 5000
"""A section has at least and at most this many words."""
_EVIDENCE_PER_WORD, _MOST_EVIDENCE = 8, 30_000


@dataclass(frozen=True)
class Effort:
    rounds: int
    """A section may search this many times."""
    reading_turns: int
    """A section's researcher has this many more turns, in which it reads but does not search."""
    queries: int
    """A round has this many queries, unless the report's options say otherwise."""
    evidence: int
    """One turn of gathering shows at most this many tokens of what it has found."""
    words: int
    """Without a storyline, a researched section aims at this length, and any other at half."""
    sections: tuple[int, int]
    """A planned outline usually has a number of sections in this range."""
    reviews: int = 2
    """The author drafts the whole report, and then reviews and rewrites it this many times.

    With no review there is no draft, and each section is written in a turn of its own.
    """

    @property
    def drafts(self) -> int:
        """How often the whole report is written in one reply."""
        return self.reviews + 1 if self.reviews else 0

    def of_length(self, words: float) -> "Effort":
        """Return the effort for sections of another length. A longer one needs more evidence."""
        words = round(min(max(words, SHORTEST), LONGEST))
        evidence = max(self.evidence, min(words * _EVIDENCE_PER_WORD, _MOST_EVIDENCE))
        return replace(self, words=words, evidence=evidence)


DEPTHS = {
    "quick": Effort(
        rounds=1,
        reading_turns=2,
        queries=2,
        evidence=4000,
        words=300,
        sections=(3, 5),
        reviews=0,
    ),
    "standard": Effort(
        rounds=2, reading_turns=8, queries=4, evidence=8000, words=600, sections=(5, 8)
    ),
    "deep": Effort(
        rounds=4, reading_turns=12, queries=5, evidence=16_000, words=1000, sections=(6, 9)
    ),
    "exhaustive": Effort(
        rounds=8, reading_turns=16, queries=6, evidence=30_000, words=1500, sections=(7, 11)
    ),
}


def counts_characters(language: str) -> bool:
    """Tell whether writers of the language measure a text in characters, not in words."""
    return language.startswith(("zh", "ja", "ko"))


def units_per_word(language: str) -> float:
    """Return how much a word adds to a length, as writers of the language measure it."""
    return CHARACTERS_PER_WORD if counts_characters(language) else 1


def unit_of_length(language: str) -> str:
    return "characters" if counts_characters(language) else "words"
