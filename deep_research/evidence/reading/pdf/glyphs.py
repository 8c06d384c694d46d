"""Finds the character that a glyph looks like, where a PDF stores another."""

import re
import unicodedata
from functools import lru_cache

from deep_research.evidence.reading.office.symbol_fonts import UNKNOWN, drawn

_PICTURE_FONT = re.compile(r"(w(?:ing|eb)dings)\W?([23])?", re.I)
# Unicode gives the Kangxi radicals a compatible character, but not those of its supplement.
_RADICALS = dict(
    zip(
        "⺁⺇⺌⺎⺏⺐⺒⺓⺔⺕⺘⺙⺛⺜⺝⺞⺠⺡⺢⺣⺤⺦⺨⺩⺫⺬⺭⺯⺰⺱⺲⺹⺺⺼⺽⺾⻁⻂⻃⻄⻅⻆⻈⻉⻊⻋⻌⻍⻎⻏⻐⻑⻒⻓⻔⻖⻗⻘⻙⻚⻛⻜⻝⻟⻠⻡⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲",
        "厂几小兀尣尢巳幺彑彐扌攵旡日月歺民氵氺灬爫丬犭王罒示礻糹纟罓罒耂肀月臼艹虎衤覀西见角讠贝足车辶辶辶阝钅長镸长门阝雨青韦页风飞食飠饣首马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀",
        strict=True,
    )
)


@lru_cache(maxsize=2**14)
def character(code: int, font: str) -> str:
    """Return the character that a glyph shows.

    One without a meaning gives UNKNOWN, since it may have been a minus or a digit.
    """
    if code == 2:  # PDFium's hyphen at the end of a line.
        return "-"
    if code < 32 and code not in (9, 10, 13):
        return UNKNOWN
    letter = chr(code)
    if 0xF020 <= code <= 0xF0FF:
        name = _PICTURE_FONT.search(font)
        return drawn(letter, " ".join(filter(None, name.groups())) if name else "symbol")
    if 0x2E80 <= code <= 0x2FDF or 0xF900 <= code <= 0xFB06:
        return _RADICALS.get(letter) or unicodedata.normalize("NFKC", letter)
    return "-" if letter == "\xad" else letter
