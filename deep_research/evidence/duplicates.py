"""Tells when two documents are one: a copy, or the same text in another format.

Taking two for one would lose what one of them says, so whatever is in doubt counts as different.
"""

import hashlib
import heapq
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from deep_research.evidence.currencies import SIGNS
from deep_research.evidence.document import Document
from deep_research.evidence.tables.saving import data_digest
from deep_research.evidence.text import HAN, count_tokens

_ITEM_NUMBER = re.compile(r"^\d{1,3}[.)] ", re.MULTILINE)
# The lookahead changes no match, but lets the search skip words.
_FIGURE = re.compile(r"(?=[-(\d])(?:(?<!\w)[-(])?\d+(?:[.,]\d+)*")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LAYOUT = re.compile(rf"[^\w%‰{SIGNS}<>≤≥±]+|_+")
_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
_SKETCH = 3
_SKETCHED_CHARACTERS = 20_000
_LABEL_TOKENS = 15
_LABEL_SHARE = 0.1


class Fingerprint(NamedTuple):
    """A fingerprint is enough to find a document's likely copies among thousands.

    It survives JSON.
    """

    text: str
    figures: Sequence[str]
    """These are two digests: of all the figures, and of those outside a dated title."""
    phrases: Sequence[int]
    """A few phrases are hashed, chosen so that near copies nearly always share one."""
    format: str
    merit: Sequence[int]
    """The merit is greater for the form that is better to quote from."""


def fingerprint(document: Document, format: str, sketched: bool = True) -> Fingerprint:
    """Return the document's fingerprint.

    Documents of one `format` must match exactly, because between them any difference is an edit. So
    they need not be `sketched`, which is the slow part, until another format joins them.
    """
    text = _plain(document) if sketched else ""
    words = _WORD.findall(text[:_SKETCHED_CHARACTERS])
    fours = zip_longest(*(words[n:] for n in range(4)), fillvalue="")
    phrases = set(map(zlib.crc32, map(str.encode, map("".join, fours))))
    kinds = {block.kind for block in document.blocks}
    paged = any(block.page for block in document.blocks)
    # A table's cells are stated by markup, but only inferred from a printed page.
    tables = 0
    if "table" in kinds:
        tables = 1 if paged and document.page_kind == "page" else 2
    untitled = _untitled(text)
    figures = {part: _digest(_FIGURE.findall(part)) for part in {text, untitled}}
    return Fingerprint(
        _digest([*document.text.split(), _unshown(document)]),
        [figures[text], figures[untitled]],
        heapq.nsmallest(_SKETCH, phrases),
        format,
        [-len(document.unread), tables, int("heading" in kinds), int(paged)],
    )


def find_copies(prints: Sequence[Fingerprint], same: Callable[[int, int], bool]) -> dict[int, int]:
    """Map each copy to the document that is kept in its place: the best one, or else the first.

    Documents are known by their positions in `prints`. `same` gives `same_text` for two of them,
    and is called only for likely pairs.
    """
    exact: dict[str, int] = {}
    kept: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    copies: dict[int, int] = {}
    dated: dict[int, str] = {}  # So that an undated text joins no two years.
    for number in sorted(range(len(prints)), key=lambda n: list(prints[n].merit), reverse=True):
        own = prints[number]
        figures, undated = own.figures
        keys = [(digest, phrase) for digest in {figures, undated} for phrase in own.phrases]
        likely = sorted(
            n
            for n in {n for key in keys for n in kept[key]}
            if prints[n].format != own.format
            and (figures in prints[n].figures or dated.get(n, figures) == figures)
        )
        if own.text not in exact:
            exact[own.text] = next((n for n in likely if same(n, number)), number)
        if exact[own.text] != number:
            original = exact[own.text]
            copies[number] = original
            if figures not in prints[original].figures:
                dated[original] = figures
        else:
            for key in keys:
                kept[key].append(number)
    return copies


def same_text(one: Document, other: Document) -> bool:
    """Tell whether two documents have the same words, and the same figures in the same order.

    Layout and punctuation may differ, and one may have a few more labels, such as a title or a
    menu.
    """
    if _unshown(one) != _unshown(other):
        return False
    first, second = _plain(one), _plain(other)
    return any(
        _FIGURE.findall(text) == _FIGURE.findall(shorter) and _adds_only_labels(text, shorter)
        for longer, shorter in ((first, second), (second, first))
        for text in {longer, _untitled(longer)}
    )


def _unshown(document: Document) -> str:
    """Return a digest of the tables' data, if the text has only their first rows."""
    is_cut = any(block.rows_cut for block in document.blocks)
    return data_digest(document.tables) if is_cut else ""


def _untitled(text: str) -> str:
    """Drop a first line such as "Annual report 2024", which is often only a page's running head."""
    title, _, rest = text.partition("\n")
    figures = _FIGURE.findall(title)
    return rest if figures and all(map(_YEAR.fullmatch, figures)) and _is_label(title) else text


def _is_label(line: str) -> bool:
    return count_tokens(line) <= _LABEL_TOKENS and not line.endswith(tuple(".。!?;|"))


def _adds_only_labels(longer: str, shorter: str) -> bool:
    wanted, place, added = _LAYOUT.sub("", shorter), 0, 0
    for line in longer.split("\n"):
        letters = _LAYOUT.sub("", line)
        if wanted.startswith(letters, place):
            place += len(letters)
        elif _is_label(line):
            added += len(letters)
        else:
            return False
    return place == len(wanted) and added <= _LABEL_SHARE * place


def _plain(document: Document) -> str:
    text = unicodedata.normalize("NFKC", document.text).casefold().replace("−", "-")
    return _ITEM_NUMBER.sub("", text)


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:32]
