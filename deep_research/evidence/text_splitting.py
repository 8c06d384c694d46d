"""Cuts a document's text into verbatim pieces at the widest natural break that will do."""

import re
from collections.abc import Callable, Iterator, Sequence

from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.text import count_tokens

_BLOCK_END = re.compile(r"(?<=\n\n)(?!\n)")
# Any other line break may be a wrapped line in the middle of a sentence.
_ITEM_START = re.compile(r"(?<=\n)(?=[ \t]*(?:[-*+] |\d{1,3}[.)] |\||```))")
_CLAUSE_END = re.compile(r"(?<=[，；、])|(?<=[,;] )")
_WORD_END = re.compile(r"(?<=\s)(?=\S)")
_SENTENCE_END = re.compile(r"[.!?。！？]\W*\Z")
_LABEL_TOKENS = 15

Splitter = Callable[[str], list[str]]
_BETWEEN_SENTENCES: tuple[Splitter, ...] = (_BLOCK_END.split, _ITEM_START.split, split_sentences)
_WITHIN_SENTENCE: tuple[Splitter, ...] = (
    lambda text: text.splitlines(keepends=True),
    _CLAUSE_END.split,
    _WORD_END.split,
)


def cut(text: str, size: int, limit: int, by_line: bool = False) -> list[str]:
    """Cut the text into pieces of about `size` tokens.

    A sentence or a line is broken only if it is longer than `limit`.
    """
    pieces: list[list[str]] = []
    room = 0
    splitters = (_BLOCK_END.split, _WITHIN_SENTENCE[0]) if by_line else _BETWEEN_SENTENCES
    for unit, length in _units(text, splitters, size, limit):
        used = size - room
        # A few words are no use alone, so they may overfill a piece.
        small = min(length, used) <= size // 5 and used + length <= limit
        if not pieces or (length > room and not small):
            has_room = not by_line and length + _LABEL_TOKENS <= limit
            takes_label = has_room and bool(pieces) and _ends_in_label(pieces[-1])
            pieces.append([pieces[-1].pop()] if takes_label else [])
            room = size - sum(map(count_tokens, pieces[-1]))
        pieces[-1].append(unit)
        room -= length
    joined = ("".join(units).rstrip().lstrip("\n" if by_line else None) for units in pieces)
    return list(filter(None, joined))


def _ends_in_label(units: Sequence[str]) -> bool:
    """Tell whether the last unit is a short paragraph that names or introduces what follows it.

    In a search engine's plain text, that is all that is left of a heading or a setting's name.
    """
    is_paragraph = len(units) > 1 and all(unit.endswith("\n\n") for unit in units[-2:])
    last = units[-1]
    return is_paragraph and count_tokens(last) <= _LABEL_TOKENS and not _SENTENCE_END.search(last)


def _units(
    text: str, splitters: Sequence[Splitter], size: int, limit: int
) -> Iterator[tuple[str, int]]:
    """Yield parts that join to give the text back, each with its length."""
    length = count_tokens(text)
    if length <= (size if splitters else limit):
        yield text, length
    elif splitters:
        for part in splitters[0](text):
            yield from _units(part, splitters[1:], size, limit)
    else:
        yield from _fragments(text, _WITHIN_SENTENCE, size)


def _fragments(text: str, splitters: Sequence[Splitter], size: int) -> Iterator[tuple[str, int]]:
    if (length := count_tokens(text)) <= size:
        yield text, length
    elif splitters:
        for part in splitters[0](text):
            yield from _fragments(part, splitters[1:], size)
    else:
        for start in range(0, len(text), size):
            yield text[start : start + size], count_tokens(text[start : start + size])
