"""Turns the bytes of a text file or a page into text.

No detector does this alone. One stray byte makes chardet and chardetng rule out the right encoding,
cchardet mistakes much clean Chinese, and all three go wrong on a few words.
"""

import codecs
import re
from typing import NamedTuple

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

EAST_ASIAN = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949")
ENCODINGS = (
    *("utf-8", "utf-16-le", "utf-16-be", "iso2022_jp_2", *EAST_ASIAN),
    *("cp874", "koi8-r", "mac-roman", "iso8859-2", *(f"cp{n}" for n in range(1250, 1259))),
)
BYTE_ORDER_MARKS = {
    "utf-8-sig": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
ASCII_LINE = re.compile(rb"(?m)^[\t\r -~]*+\n")
BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
SAMPLE_BYTES = 100_000
MOSTLY = 0.7
CONFIDENT = 0.2
FEW_SIGNS = 4
"""Text with fewer kinds of byte beyond ASCII has signs such as £ and °, and no other alphabet."""


class Decoded(NamedTuple):
    text: str
    is_doubtful: bool = False
    """The encoding was a weak guess, or a damaged byte may have garbled the words after it."""


def decode(data: bytes) -> str:
    """Return the text that a person saved or typed, whatever its encoding."""
    return decode_file(data).text


def decode_file(data: bytes) -> Decoded:
    """Read text that states no encoding."""
    for encoding, marks in BYTE_ORDER_MARKS.items():
        if data.startswith(marks):
            return Decoded(data.decode(encoding, "replace"))
    text = data.decode(errors="replace")
    # Most files are clean, and a large one is spared the passes that measure the share.
    if not text.isascii() and ("\ufffd" not in text or _valid_share(data, "utf-8") > MOSTLY):
        return Decoded(text)
    encoding, is_sure = _guess(_sample(data))
    text = data.decode(encoding, "replace")
    return Decoded(text, not is_sure or "\ufffd" in text)


def decode_page(data: bytes, content_type: str = "") -> Decoded:
    """Read a page in the encoding that it states, unless its bytes say otherwise."""
    # Servers state this encoding for any page, unless they are told another.
    content_type = re.sub(r"(?i)iso-8859-1\b", "", content_type)
    stated = http_content_type_encoding(content_type) or html_body_declared_encoding(data)
    if not stated or _valid_share(data, "utf-8") > MOSTLY:
        return decode_file(data)
    _, text = html_to_unicode(content_type, data)
    if "\ufffd" not in text:
        return Decoded(text)
    guess = decode_file(data)
    return Decoded(text) if guess.is_doubtful and _valid_share(data, stated) > 0.5 else guess


def _sample(data: bytes) -> bytes:
    """Return the part that shows the encoding. Rows of figures would drown a few words."""
    lines = ASCII_LINE.sub(b"", data).replace(b"charset", b"")  # chardet would believe a label.
    first = BEYOND_ASCII.search(lines)
    start = first.start() // 1000 * 1000 if first else 0  # UTF-16 must start at an even place.
    return lines[start : start + SAMPLE_BYTES]


def _guess(sample: bytes) -> tuple[str, bool]:
    """Return the likeliest encoding, and whether it can be trusted."""
    guesses = [_detect(sample)]
    for encoding in EAST_ASIAN:
        if MOSTLY < _valid_share(sample, encoding) < 1:
            without_strays = sample.decode(encoding, "ignore").encode(encoding, "ignore")
            guesses += [guess for guess in [_detect(without_strays)] if guess[1] == encoding]
    confidence, found = max(guesses)
    signs = len(set(BEYOND_ASCII.findall(sample)))
    if confidence >= CONFIDENT or not signs:
        return found, True
    # With so little to go by, take what most people's programs write.
    if _valid_share(sample, "gb2312") == 1:
        return "gb18030", found == "gb18030"
    if _valid_share(sample, "utf-8") > 0.5:
        return "utf-8", False
    return "cp1252" if signs < FEW_SIGNS else found, found == "cp1252"


def _detect(sample: bytes) -> tuple[float, str]:
    import chardet  # Slow to import, and few commands need it.

    found = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)
    return found["confidence"], found["encoding"] or "utf-8"


def _valid_share(data: bytes, encoding: str) -> float:
    """Return the share of the bytes beyond ASCII that are valid, or 0 if there are none."""
    text = data.decode(encoding, "ignore")
    plain = len(text.encode("ascii", "ignore"))
    return (len(text.encode(encoding, "ignore")) - plain) / max(len(data) - plain, 1)
