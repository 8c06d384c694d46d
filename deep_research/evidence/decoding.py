"""Turns the bytes of a text file or a page into text.

The detector is asked last, because one stray byte or a table with few words is enough to mislead it.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding, read_bom

MOSTLY = 0.7
CONFIDENT = 0.2
MERE_ASCII = re.compile(rb"(?m)^[\t\r -~]*+\n|[ -~]{1000}")
# Read as UTF-8, some GBK gives no error, but only such letters and marks, which are in no word.
RARE = re.compile("[\u0180-\u036f\u0460-\u0530\u0591-\u05cf\ufffd](?<![A-Za-z].)(?![A-Za-z])")


class Decoded(NamedTuple):
    text: str
    is_doubtful: bool = False
    """The encoding was a weak guess, or a damaged byte may have garbled the words after it."""


def decode(data: bytes) -> str:
    """Return the text that a person saved or typed, whatever its encoding."""
    return decode_file(data).text


def decode_page(data: bytes, content_type: str = "") -> Decoded:
    """Read a page in the encoding that it states, unless its bytes say otherwise."""
    # Servers state this encoding for any page, unless they are told another.
    header = re.sub(r"(?i)iso-8859-1\b", "", content_type)
    stated = http_content_type_encoding(header) or html_body_declared_encoding(data)
    # GBK is often mislabelled, and GB18030 has all of its characters and the rarer ones too.
    if stated and "\ufffd" in data.decode(stated, "replace") and _valid_share(data, "gb18030") == 1:
        stated = "gb18030" if stated.startswith("gb") else None
    return decode_file(data, None if read_bom(data)[0] else stated)


def decode_file(data: bytes, stated: str | None = None) -> Decoded:
    """Read text as UTF-8, as stated or as detected: the first of these that fits."""
    for encoding in filter(None, ("utf-8", stated)):
        text = data.decode(encoding, "replace").removeprefix("\ufeff")
        # Most files are clean, and a large one is spared the passes that measure the share.
        is_clean = "\ufffd" not in text and not data.isascii()
        if is_clean or _valid_share(data, encoding) > MOSTLY:
            if encoding == "utf-8" != stated and RARE.search(text):
                with suppress(UnicodeDecodeError):
                    return Decoded(data.decode("gb2312"), is_clean)
            return Decoded(text)
    import chardet  # Slow to import, and few commands need it.

    # Rows of figures would drown a few words, and chardet would believe a label that did not fit.
    sample = MERE_ASCII.sub(b"", data).replace(b"charset", b"")
    found = chardet.detect(sample, compat_names=False, prefer_superset=True)
    encoding = detected = found["encoding"] or "utf-8"
    if found["confidence"] < CONFIDENT and not sample.isascii():
        encoding = _likeliest(sample, detected)
    text = data.decode(encoding, "replace")
    return Decoded(text, encoding != detected or "\ufffd" in text)


def _likeliest(sample: bytes, detected: str) -> str:
    """Return what most people's programs write, for text that gives too little to go by."""
    if _valid_share(sample, "gb2312") > 0.9:
        return "gb18030"
    if _valid_share(sample, "utf-8") > 0.5:
        return "utf-8"
    if sum(byte > 127 for byte in set(sample)) < 4:  # These are signs such as £, and no alphabet.
        return "cp1252"
    return "big5hkscs" if _valid_share(sample, "big5") > 0.9 else detected


def _valid_share(data: bytes, encoding: str) -> float:
    """Return the share of the bytes beyond ASCII that are valid, or 0 if there are none."""
    text = data.decode(encoding, "ignore")
    plain = len(text.encode("ascii", "ignore"))
    return (len(text.encode(encoding, "ignore")) - plain) / max(len(data) - plain, 1)
