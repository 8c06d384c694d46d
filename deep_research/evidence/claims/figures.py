"""Finds the figures in a text: amounts, years, dates and versions."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from deep_research.evidence.claims.numerals import (
    CHINESE,
    ENGLISH,
    POWERS,
    chinese_number,
    english_number,
)
from deep_research.evidence.claims.rare_units import rare_unit_at
from deep_research.evidence.claims.unit_names import UNIT, Unit, unit_named, units_agree
from deep_research.evidence.currencies import (
    CURRENCY,
    SIGN,
    currency_marked_by,
    currency_named_at,
    is_currency,
)
from deep_research.evidence.text import HAN

Hedge = Literal["", "about", "over", "under"]


@dataclass(frozen=True)
class Figure:
    """A figure is a number, date or version in a text, with its place, scale and unit."""

    start: int
    end: int
    kind: str
    """The kind is `date`, `version`, `year`, `decade`, `name`, a unit such as `W`, or empty."""
    written: Decimal = Decimal(0)
    """This is the number as it stands, without sign or scale: 1.2 in `-1.2 billion`."""
    power: int = 0
    """Scale words and unit prefixes multiply the number by this power of ten."""
    parts: tuple[int, ...] = ()
    """These are a version's numbers, or a date's year, month and day (0 if not given)."""
    negative: bool = False
    hedge: Hedge = ""
    firm: bool = True
    """A figure is not firm if it may be an idiom or the writer's own count: `three reasons`."""
    prefix: int = 0
    """This much of `power` comes from the unit, as 3 does in `5 million km`."""
    may_be_share: bool = True
    """This is false of a table's bare number if nothing says that it could be a percentage."""
    per: Unit | None = None
    """A rate has this unit below the line, as `5 mg/L` and `$20 per month` do."""

    @property
    def scale(self) -> int:
        """Return the power of ten of the figure's scale word or exponent."""
        return self.power - self.prefix

    @property
    def value(self) -> Decimal:
        return self.written.scaleb(self.power)


_MONTHS = "January February March April May June July August September October November December"
_MONTH_NAMES = [f"{m[:3]}(?:{m[3:]})?" for m in f"{_MONTHS} Sept".split()]
_MONTH = rf"(?:{'|'.join(f'{name}|{name.upper()}' for name in _MONTH_NAMES)})(?![A-Za-z])"
_YEAR = r"(?:1\d|20)\d\d(?!\d)"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?![\d%]|[.,]\d)"
_MONTH_NUMBER = r"(?:1[0-2]|0?[1-9])"
_NUMERAL = "[〇零一二三四五六七八九十]"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![\d.])(?P<y>{_YEAR})([-/.])(?P<m>{_MONTH_NUMBER})\2(?P<d>{_DAY})",
        rf"(?<![\d.])(?:(?P<y>{_YEAR}|{_NUMERAL}{{4}}) ?年 ?)?(?P<m>{_MONTH_NUMBER}|十[一二]|{_NUMERAL})"
        rf" ?月(?: ?(?P<d>{_DAY}|{_NUMERAL}{{1,3}}) ?[日号號])?",
        rf"(?<![\w.,])(?P<d>{_DAY})(?:st|nd|rd|th)? (?:of )?(?P<m>{_MONTH})(?! {_DAY})"
        rf"(?:\.?,? (?P<y>{_YEAR}))?",
        rf"(?<![A-Za-z])(?P<m>{_MONTH})(?:\.? (?P<d>{_DAY})(?:st|nd|rd|th)?)?"
        rf"(?:\.?(?:, ?| of | )(?P<y>{_YEAR}))?",
    )
]
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_EXPONENT = (
    r"(?:\^[-+]?\d\d?|\^[({][-+]?\d\d?[)}]|[⁻⁺]?[⁰¹²³⁴-⁹]{1,2}"
    rf"| ?的 ?[-负負]?(?:\d\d?|{_NUMERAL}{{1,3}}) ?次[方幂冪]"
    r"| to the (?:power (?:of )?-?\d\d?|-?\d\d?(?:st|nd|rd|th) power))(?![\d⁰¹²³⁴-⁹])"
)
# Typesetting leaves gaps in numbers: `4 816.5`, `7. 4%`. A run of numbers is more likely a row.
_WITH_GAPS = (
    r"(?<![A-Za-z\d.,:/-])(?<!\d )(?:[1-9]\d{0,2}(?:[ \u2009]\d{3}){1,5}(?:\.\d{1,20})?"
    r"(?![\d%]|[ ,.]\d)|\d{1,3}(?:\. | \. ?)\d{1,3}(?= ?[%万亿倍]| ?个百分点| [mb]illion))"
)
_NUMBER = re.compile(
    r"(?P<version>\d{1,9}(?:\.\d{1,9}){2,9})"
    r"|(?P<century>\d\d|二十|十[八九]|上个?)世[纪紀](?P<decade>\d0|[一二三四五六七八九]十)年代"
    rf"|(?P<base>10|2)(?P<exponent>{_EXPONENT})"
    rf"|(?P<percent>[百千万萬]分之)?(?:(?P<digits>{_WITH_GAPS}"
    r"|\d{1,3}(?:[,\u202f]\d{3}){1,9}(?!\d)(?:\.\d{1,20})?"
    r"|\d{1,30}(?:\.\d{1,20})?|(?<![\w.)])\.\d{1,20})"
    rf"|(?P<chinese>{CHINESE})|(?P<english>(?ai:(?=\b[aefhnostz])(?:{ENGLISH}))))"
)
_AFTER = re.compile(
    rf"(?: ?(?:[×x*·]|\\times|times|乘以?) ?10(?P<times>{_EXPONENT})|e(?P<e>[-+]?\d\d?)(?![\w-]))?"
    r"(?P<more>[多余餘+])?"
    rf"(?P<scale>[ -]?(?:hundred|thousand|[mb]illion|trillion"
    rf"|lakh|crore|bn|[mb]ln|mn|mi[lo]|mrd|tr?n)s?\b"
    rf"| ?(?:[十百千]?[万萬]?[亿億]|[十百千]?[万萬]|(?!{UNIT}|千卡)[百千])"
    r"|(?P<letter>[kmbt]|(?-i: [kKMB]))\b(?![²³^]))?"
    rf"(?P<more2>[多余餘])?(?P<before_unit>)(?:[ -]?(?P<unit>{UNIT})s?(?!(?<=[a-z])[a-z]))?"
    r"(?P<tenths>(?<![万萬亿億千百])成(?![本员員为為功立长長果绩績分熟交不])半?)?",
    re.IGNORECASE | re.ASCII,
)
_BEFORE = re.compile(
    r"(?:(?P<under>(?:\b(?:less than|fewer than|no more than|under|below|up to|at most)|[<≤]"
    r"|不到|不足|低于|少于|小于|不超过|至多|最多))"
    r"|(?P<over>\b(?:over|more than|greater than|above|at least|exceed(?:s|ed|ing)?)|[>≥]"
    r"|超过?了?|逾|高于|多于|大于|至少|不低于|不少于|突破了?)"
    r"|(?P<about>\b(?:about|around|roughly|approximately|nearly|almost|some|close to|estimated)"
    r"|[~≈]|[约約][为為有合]?|近|大概))? ?"
    r"(?P<sign>(?<![\w%)-])-|(?<=[^\x00-\x7f])(?<![年月日万亿元])-|\bminus |负|零下)?"
    rf"(?:(?P<currency>{CURRENCY}) ?)?\Z",
    re.IGNORECASE | re.ASCII,
)
# Below the line, `m` may be a month and `MT` a metric ton.
_PERIODS = {"年": "year", "月": "month", "日": "day", "annually": "year", "daily": "day"}
_PERIODS |= {f"{period}ly": period for period in ("hour", "week", "month", "year")}
_PER = re.compile(
    r"(?: ?/ ?| per | an? (?=year|month|week|day|hour)|每| (?=[a-z]+ly\b))"
    rf"(?!mt?\b)({UNIT}|{'|'.join(_PERIODS)})(?![a-z])",
    re.IGNORECASE | re.ASCII,
)
_PER_BEFORE = re.compile(rf"[^每]*每({UNIT}|[年月日]) ?", re.IGNORECASE | re.ASCII)
_IN = re.compile(" (?:in|of|worth of) ")
_UNIT_AFTER = re.compile(rf"({UNIT})s?(?![a-z])", re.IGNORECASE | re.ASCII)
_HEDGE_AFTER = re.compile(
    f"[{HAN}]?(?:(?P<about>左右|上下)|(?P<over>以上)|(?P<under>以[下内]))| or (?:more|so)"
)
_IN_NAME = re.compile(r"(?:[A-Za-z_]|[A-Z][A-Za-z]*-)\Z")
_RANGE = re.compile(rf" ?(?:[-~/至到]|to|and|or) ?(?:US)?{SIGN}?")
_MEASURE = re.compile(
    "[个個人名位家所座项項条條件次起台辆輛部款种種类類倍年岁歲届屆场場国省份篇轮层级]|世纪"
)
_NOT_YEAR = re.compile(f"(?![年至到和与及或财赛版届的])[{HAN}]")
_NOT_FIGURES = re.compile(
    r"\b(?:Section|Table|Figure|Chapter) \d{1,2}\b(?![.,]\d)|\b24/7\b"
    r"|https?://[!-~]+|\[\d{1,3}(?:[,-] ?\d{1,3})*\]"
    r"|^[ #*>-]*\d{1,2}(?:\.\d{1,2})*[.)、](?!\d)|(?<![^\s:;,。])\(?\d\)|(?<=[:;。])\d[.、](?!\d)",
    re.MULTILINE,
)
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"} | {
    ord(wide): ord(narrow) for wide, narrow in zip("−–‑—〜￥\xa0\u3000’", "----~¥  '", strict=True)
}


def narrowed(text: str) -> str:
    """Return the text with one form of each digit, letter and dash. No character moves."""
    return re.sub("(?<=[０-９])，(?=[０-９]{3})", ",", text).translate(_NARROW)


def without_about(text: str, figure: Figure) -> str:
    """Return the text without the word, such as `roughly`, that stands before the figure."""
    before = _BEFORE.search(text, 0, figure.start)
    if not (before and before["about"]):
        return text
    return text[: before.start("about")] + text[before.end("about") :].lstrip()


def find_figures(text: str) -> list[Figure]:
    """Return the text's figures in order, ignoring links, citations and list numbers."""
    return list(_figures(text))


@lru_cache(maxsize=256)  # A sentence is read before its check and several times after it.
def _figures(text: str) -> list[Figure]:
    text = _NOT_FIGURES.sub(lambda match: "\0" * len(match[0]), narrowed(text))
    dates: list[Figure] = []
    for pattern in _DATES:
        dates += map(_date, pattern.finditer(text))
        text = pattern.sub(lambda match: "\0" * len(match[0]), text)
    figures: list[Figure] = []
    position = 0
    while match := _NUMBER.search(text, position):
        figure = _figure(match, position)
        position = figure.end if figure else match.end()
        if not figure:
            continue
        if figures and _RANGE.fullmatch(text, figures[-1].end, figure.start):
            figures[-1:] = _range(figures[-1], figure)
        elif figures and _continues(figures[-1], figure):
            whole = (figures[-1].value + figure.value).scaleb(-figure.power)
            figures[-1] = replace(figure, start=figures[-1].start, written=whole)
        else:
            figures.append(figure)
    return sorted(dates + figures, key=lambda figure: figure.start)


def has_figure(sentence: str) -> bool:
    """Tell whether the sentence states a figure. List numbers and names such as CO2 don't count."""
    return any(figure.firm for figure in find_figures(sentence))


def _integer(text: str | None) -> int:
    if not text or text.isdecimal():
        return int(text or 0)
    if text.isascii():
        return [month[:3] for month in _MONTHS.split()].index(text[:3].title()) + 1
    return int(chinese_number(text) or 0)


def _exponent(written: str) -> int:
    written = written.translate(_RAISED)
    size = _integer("".join(re.findall(rf"\d|{_NUMERAL}", written)))
    return -size if re.search("[-负負]", written) else size


def _date(match: re.Match[str]) -> Figure:
    year, month, day = (_integer(match[part]) for part in "ymd")
    firm = bool(year or day or match["m"].isdecimal())  # May and April are also names.
    return Figure(*match.span(), "date", parts=(year, month, day), firm=firm)


def _figure(match: re.Match[str], previous_end: int) -> Figure | None:
    text, (start, end) = match.string, match.span()
    if match["version"]:
        return Figure(start, end, "version", parts=tuple(map(int, match[0].split("."))))
    if match["decade"]:
        century = 20 if match["century"][0] == "上" else _integer(match["century"])
        return Figure(
            start, end, "decade", Decimal(century * 100 - 100 + _integer(match["decade"]))
        )
    if match["base"]:
        exponent = _exponent(match["exponent"])
        if match["base"] == "2":
            return _amount(match, Decimal(2) ** exponent, previous_end)
        one = _amount(match, Decimal(1), previous_end)
        return replace(one, power=one.power + exponent)
    if match["digits"]:
        number: Decimal | None = Decimal(re.sub(r"[,\s]", "", match["digits"]))
    elif match["english"]:
        number = english_number(match["english"])
    else:
        number = chinese_number(match["chinese"])
    if number is None:
        return None
    figure = _amount(match, number, previous_end)
    if not match["digits"]:
        return _spelled(match, figure)
    bare = not figure.kind and not figure.power
    look_back = text[max(0, start - 20) : start]
    touches_word = text[start - 1 : start].isalpha() and not figure.kind
    if (bare or touches_word) and _IN_NAME.search(look_back):
        return Figure(start, end, "name", number, firm=False)
    if bare and re.match(r"[A-Z](?![A-Za-z])", text[end : end + 2]) and number < 10:  # 5G, 3D
        return Figure(start, end, "name", number, firm=False)
    if bare and int(number) % 10 == 0 and re.match(r"'?s(?![a-z])|年代", text[end : end + 3]):
        return Figure(start, end, "decade", number)
    if bare and re.fullmatch(_YEAR, match[0]) and not _NOT_YEAR.match(text, end):
        return replace(figure, kind="year", negative=False)
    return figure


def _amount(match: re.Match[str], number: Decimal, previous_end: int) -> Figure:
    """Return the number with the hedge, sign, scale and unit that surround it."""
    text, start = match.string, match.start()
    before = _BEFORE.search(text, max(previous_end, start - 24), start)
    after = _AFTER.match(text, match.end())
    assert before and after  # Both match an empty string.
    unit, sign = after["unit"] or "", before["currency"] or ""
    currency = unit_named(sign)[0] or unit_named(sign[-1:])[0]
    (kind, prefix), end = unit_named(unit), after.end()
    # In words, `three bars` are likelier counted than measured.
    rare = None if currency or match["english"] else rare_unit_at(text, after.end("before_unit"))
    if rare and rare[1] > end:
        (kind, prefix), end = rare
    power = prefix
    if currency and unit.lower() in ("m", "mm"):  # $5MM is no length.
        kind, prefix, power = currency, 0, 6
    elif currency and kind in ("", "$", "元"):
        kind = currency
    elif not kind and number < 100 and re.match("年(?!代)", text[after.end() : after.end() + 2]):
        kind = "years"
    if kind in ("", "$") and not re.fullmatch(_YEAR, text[start : after.end()]):
        kind = _currency_after(text, after.end(), kind)
        is_large = number >= 100 or bool(after["scale"])
        kind = kind or currency_marked_by(text[max(start - 5, 0) : start], is_large)
    power += _exponent(after["times"] or after["e"] or "0")
    scale = (after["scale"] or "").strip(" -").casefold().removesuffix("s")
    # Without a currency, 5m may be metres and 4K a screen.
    unclear = bool(after["letter"]) and not kind
    if not unclear:
        power += POWERS[scale] if scale in POWERS else sum(POWERS[character] for character in scale)
    if match["percent"]:
        kind, prefix = "%", 2 - POWERS[match["percent"][0]]
        power = prefix
    elif after["tenths"] and number <= 10:
        kind, power, prefix = "%", 1, 1
        number += Decimal("0.5") if after["tenths"].endswith("半") else 0
    hedge: Hedge = "over" if after["more"] or after["more2"] else ""
    later = _HEDGE_AFTER.match(text, end)
    hedges: tuple[Hedge, ...] = ("about", "over", "under")
    for name in hedges:
        if before[name] or (later and later[name]):
            hedge = name
    # A dash that closely follows another figure joins a range, and is no minus sign.
    joins_range = previous_end > 0 and before.start("sign") <= previous_end + 1
    negative = bool(before["sign"]) and not joins_range
    if unclear:
        kind, power = "letter", POWERS[scale]
    figure = Figure(start, end, kind, number, power, negative=negative, hedge=hedge, prefix=prefix)
    if unit.lower() in ("kph", "mph"):
        return replace(figure, per=unit_named("hour"))
    rate = _PER.match(text, end) or _PER_BEFORE.fullmatch(text, max(start - 10, 0), start)
    return (
        replace(figure, per=unit_named(_PERIODS.get(rate[1].lower(), rate[1]))) if rate else figure
    )


def _currency_after(text: str, end: int, kind: str) -> str:
    """Return the currency of an amount such as `5 million in euros`, or else its own `kind`."""
    link = _IN.match(text, end)
    found = _UNIT_AFTER.match(text, link.end()) if link else None
    named = unit_named(found[1])[0] if found else ""
    if not is_currency(named):
        named = currency_named_at(text, link.end() if link else end)
    return named if named and (not kind or units_agree(kind, named)) else kind


def _spelled(match: re.Match[str], figure: Figure) -> Figure | None:
    """Return the figure for a number in words, or None if it is only part of a Chinese word.

    It is firm only where it can't be a name, an idiom or a small count.
    """
    text, numeral, number = match.string, match["chinese"], figure.written
    if number == int(number):
        figure = replace(figure, written=Decimal(int(number)))
    if not numeral:
        # Neither "one day" nor "three points" need measure anything.
        loose = figure.kind in ("", "months", "years", "degree", "times") or (
            figure.kind == "points" and text[match.end() : figure.end].strip(" -s") == "point"
        )
        measured = figure.kind == "%" or (not loose and number != 1)
        ordinal = match[0].endswith(("th", "first", "second", "third"))
        return replace(figure, firm=not ordinal and (figure.value > 10 or measured))
    if len(numeral) == 4 and number > 999 and text.startswith("年", match.end()):
        return replace(figure, kind="year")
    before = text[match.start() - 1 : match.start()]
    vague = before in ("数", "几", "數", "幾", "上") or numeral[0] in "百千万萬"
    counts = bool(figure.kind or _MEASURE.match(text, figure.end))
    if not counts and len(numeral) == 1 and before != "第":
        return None
    exact = figure.kind in ("%", "points") or (figure.value > 10 and (counts or number >= 10_000))
    return replace(figure, firm=bool(match["percent"]) or (exact and not vague))


def _continues(first: Figure, second: Figure) -> bool:
    """Tell whether the two figures are really one, as in 1亿2000万."""
    joined = first.end == second.start and not first.kind and not second.parts
    return joined and first.power >= 2 and second.value < 10**first.power


def _range(low: Figure, high: Figure) -> list[Figure]:
    """Return both ends of a range in full: `10-20%` starts at 10%, and `2019-20` ends in 2020."""
    if low.kind == "year" and not high.kind and low.written % 100 < high.value < 100:
        if high.start - low.end == 1:
            high = replace(high, kind="year", written=low.written // 100 * 100 + high.value)
    elif (
        low.kind in ("", high.kind)
        and not low.power
        and high.kind not in ("year", "name", "version")
    ):
        # In "from 900 to 1.2 million" the scale is the second figure's alone.
        if not high.power or low.written < high.written * 10:
            low = replace(low, kind=high.kind, power=high.power, prefix=high.prefix)
    elif is_currency(low.kind) and not high.kind and not low.power:
        return _range(low, replace(high, kind=low.kind))
    return [low, high]
