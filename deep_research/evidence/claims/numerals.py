"""Reads numbers that are written in English words or Chinese numerals."""

import re
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_WORDS = (
    {word: n for n, word in enumerate(_SMALL.split())}
    | {word: n * 10 for n, word in enumerate(_TENS.split(), 2)}
    | {word: n for n, word in enumerate(_ORDINALS.split(), 1)}
)
_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2, "兩": 2}
POWERS = {
    name: power
    for power, names in {
        1: "十",
        2: "hundred 百",
        3: "thousand k 千",
        4: "万 萬",
        5: "lakh",
        6: "million mn mln mil mio m",
        7: "crore",
        8: "亿 億",
        9: "billion bn bln mrd b",
        12: "trillion tn trn t",
    }.items()
    for name in names.split()
}

_WORD = (
    rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])}|"
    rf"{'|'.join(_ORDINALS.split()[:9])}))?|{'|'.join(_WORDS)})\b"
)
_SCALE = r"(?:hundred|thousand|million|billion|trillion)\b"
ENGLISH = (
    rf"\b(?:(?:half )?a (?=dozen|{_SCALE})|{_WORD} ?(?={_SCALE}|dozen))"
    rf"(?:dozen|{_SCALE}(?: {_SCALE}| (?:and )?{_WORD}(?= {_SCALE})|(?<=[dD]) (?:and )?{_WORD})*)"
    rf"|\b{_WORD}(?: and a half)?"
)
_DIGIT = f"[{''.join(_DIGITS)}]"
# Any other 千 starts a unit, as in 三十万千瓦 and 二十五千米.
_THOUSAND = rf"(?<={_DIGIT})(?<![十百].)(?<!百零.)千"
CHINESE = (
    rf"(?:{_DIGIT}|[十百千万萬])(?:{_DIGIT}|[十百万萬亿億]|{_THOUSAND}){{0,20}}"
    rf"(?:[点點]{_DIGIT}{{1,6}})?"
)


def english_number(text: str) -> Decimal:
    """Return the value of a number that `ENGLISH` matched."""
    words = re.split(r"[- ]", text.casefold().replace("and a half", "plus"))
    total = group = Decimal(0)
    for word in words:
        if word in ("half", "plus"):
            group += Decimal("0.5")
        elif word in ("dozen", "hundred"):
            group = (group or Decimal(1)) * (12 if word == "dozen" else 100)
        elif word in POWERS:
            total, group = total + (group or Decimal(1)).scaleb(POWERS[word]), Decimal(0)
        else:
            group += _WORDS.get(word, 0)
    return total + group


def chinese_number(text: str) -> Decimal | None:
    """Return the value of a number that `CHINESE` matched, or None if it is vague, as 三四十 is."""
    whole, _, decimals = text.replace("點", "点").partition("点")
    fraction = Decimal("0." + "".join(str(_DIGITS[digit]) for digit in decimals))
    if len(whole) == 4 and all(digit in _DIGITS for digit in whole):  # A year: 二〇二四.
        return Decimal("".join(str(_DIGITS[digit]) for digit in whole))
    if re.search(f"(?![零〇]){_DIGIT}{{2}}", whole):
        return None
    total = group = digit = 0
    for character in whole:
        power = POWERS.get(character)
        if power is None:
            digit = _DIGITS[character]
        elif power < 4:
            group, digit = group + (digit or 1) * 10**power, 0
        elif total < 10**power:
            total, group, digit = (total + group + digit or 1) * 10**power, 0, 0
        else:
            total, group, digit = total + (group + digit) * 10**power, 0, 0
    if digit and len(whole) > 1 and whole[-2] in POWERS:  # 三万五 is 35,000.
        digit *= 10 ** (POWERS[whole[-2]] - 1)
    return total + group + digit + fraction
