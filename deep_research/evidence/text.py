"""Measures and cleans text, in any language."""

import re

from w3lib.encoding import html_to_unicode

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
WIDE = re.compile("[\u3000-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
TERMINAL_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
MOSTLY_UTF8 = 0.7
ASCII_LINE = re.compile(rb"(?m)^[\t\r -~]*+\n")
# Databases and XML refuse the controls and surrogates; the rest only hide or reorder text.
UNSTORABLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\ufeff\u200b\xad\u202a-\u202e\u2066-\u2069]"
)


def decode(data: bytes) -> str:
    """Return the text of a file that a person saved, whatever its encoding."""
    import chardet  # Slow to import, and few commands need it.

    if _utf8_share(data) > MOSTLY_UTF8:  # A detector rules UTF-8 out at one stray byte.
        return data.decode("utf-8-sig", "replace")
    # Rows of figures would drown the few words that show the encoding.
    telling = ASCII_LINE.sub(b"", data)
    found = chardet.detect(telling, max_bytes=len(telling) + 1)
    return data.decode(found["encoding"] or "utf-8", "replace")


def decode_page(data: bytes, content_type: str = "") -> str:
    """Return a page's markup, in the encoding that it states unless its bytes say otherwise."""
    # Servers state this encoding for any page, unless they are told another.
    encoding, text = html_to_unicode(re.sub(r"(?i)iso-8859-1\b", "", content_type), data)
    share = _utf8_share(data)
    is_mislabelled = share < 0.5 if encoding == "utf-8" else share > MOSTLY_UTF8
    return decode(data) if is_mislabelled else text


def _utf8_share(data: bytes) -> float:
    """Return the share of the bytes beyond ASCII that are valid UTF-8, or 0 if there are none."""
    text = data.decode(errors="ignore")
    plain = len(text.encode("ascii", "ignore"))
    return (len(text.encode()) - plain) / max(len(data) - plain, 1)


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
