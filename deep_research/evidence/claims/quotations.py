"""Finds a claim's quotations in its passages."""

import re
import unicodedata
from collections.abc import Sequence

from deep_research.evidence.language import detect_language
from deep_research.evidence.text import HAN

_QUOTATION = re.compile(
    r"""“([^“”]+)”|「([^「」]+)」|(?<![A-Za-z\d])"(?! )([^"]+)"|(?<!\w)[‘'](?! )(.+?)[’'](?!\w)"""
)
_OMISSION = re.compile(r"\.(?: ?\.){2,}|…+|\[[^\]]*\]")
_HAN = re.compile(f"[{HAN}]")
_LONG = 6
"""From this many words, or pairs of Chinese characters, a quotation is more than a term."""


def missing_quotations(claim: str, passages: Sequence[str]) -> list[str]:
    """Return what the claim puts in quotation marks and no passage holds."""
    quotations = [match[match.lastindex or 0] for match in _QUOTATION.finditer(claim)]
    texts = [_letters(passage) for passage in passages] if quotations else []
    return [
        quotation
        for quotation in quotations
        if not any(_holds(text, quotation) for text in [*texts, "".join(texts)])
    ]


def is_misquotation(
    quotation: str, passages: Sequence[str], exact: Sequence[str] = (), claim: str = ""
) -> bool:
    """Tell whether a missing quotation can't be excused as a term, a title or a translation."""
    if _letters(quotation) in map(_letters, exact):
        # A few words don't show their language, so that of their `claim` is compared.
        scripts = {bool(_HAN.search(text)) for text in (quotation, *passages)}
        return len(scripts) == 1 and _language(" ".join(passages)) == _language(claim or quotation)
    words = re.findall(r"[^\W\d_]+", _HAN.sub(" ", quotation))
    if len(words) + len(_HAN.findall(quotation)) / 2 < _LONG:
        return False
    long_words = [word for word in words if len(word) > 3]
    if not _HAN.search(quotation) and long_words and all(w[0].isupper() for w in long_words):
        return False
    return all(_language(passage) == _language(quotation) for passage in passages)


def _language(text: str) -> str:
    return detect_language(re.sub('["“”「」]', " ", text))


def _letters(text: str) -> str:
    return re.sub(r"\[\d+\]|[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _holds(text: str, quotation: str) -> bool:
    position = 0
    for part in map(_letters, _OMISSION.split(quotation)):
        position = text.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return True
