"""Indexes passages by recording where each token occurs in them."""

from array import array
from collections import defaultdict
from collections.abc import Sequence

from deep_research.evidence.passage_splitting import Passage
from deep_research.evidence.terms import GAP, passage_tokens, tokens

# A token's place is its passage's number and its offset there, packed into one integer. Pairs are
# found from places when they are asked for: indexing them would take several times the memory.
OFFSET_BITS = 10
_MAX_LABEL_TOKENS = 40


class Postings:
    """Postings record where each token occurs in some passages, and how long each passage is."""

    def __init__(self) -> None:
        self.places: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        self.lengths: list[list[int]] = []
        self._count = 0

    def add(self, passages: Sequence[Passage]) -> None:
        """Add the passages of the next document."""
        places, lengths = self.places, []
        title = tokens(passages[0].title)[:_MAX_LABEL_TOKENS] if passages else []
        for number, passage in enumerate(passages, self._count):
            heading = tokens(passage.heading)[:_MAX_LABEL_TOKENS]
            sequence = [*title, GAP, *heading, GAP, *passage_tokens(passage.text)]
            for place, token in enumerate(
                sequence[: (1 << OFFSET_BITS) - 1], number << OFFSET_BITS
            ):
                places[token].append(place)
            lengths.append(len(sequence))
        places.pop(GAP, None)
        self.lengths.append(lengths)
        self._count += len(passages)
