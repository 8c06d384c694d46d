"""Measures and cleans text, in any language."""

import re

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
WIDE = re.compile("[\u3000-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
TERMINAL_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Databases and XML refuse the controls and surrogates; the rest only hide or reorder text.
UNSTORABLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\ufeff\u200b\xad\u202a-\u202e\u2066-\u2069]"
)


def clean(text: str) -> str:
    """Return the text as every database and export can hold it, with `\\n` for line ends."""
    text = TERMINAL_CODE.sub("", text)
    return UNSTORABLE.sub("", re.sub("\r\n|[\r\x0b\x0c\u2028\u2029]", "\n", text))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def count_tokens(text: str) -> int:
    """Estimate the tokens for any model: one per CJK character, and one per four of the others."""
    wide = 0 if text.isascii() else len(text) - len(WIDE.sub("", text))
    return wide + (len(text) - wide + 3) // 4


def shorten(text: str, max_tokens: int) -> str:
    """Return as much of the text's start as fits, with `…` where it was cut."""
    if count_tokens(text) <= max_tokens:
        return text
    while text and (size := count_tokens(text)) >= max_tokens:
        text = text[: min(len(text) - 1, len(text) * max(max_tokens, 0) // size)]
    return text.rstrip() + "…"


def bare_letters(text: str) -> str:
    """Return only the letters and digits, in one case, so that two names can be compared."""
    return "".join(filter(str.isalnum, text.casefold()))
