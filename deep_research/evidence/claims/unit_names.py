"""Lists the common units, and says which units agree. `rare_units` has the others."""

import re

from deep_research.evidence.currencies import CURRENCY_NAMES

Unit = tuple[str, int]
"""A unit is a kind, such as `W`, and the power of ten of its prefix."""

_MAY_MEAN = {
    "$": {"USD", "HKD", "AUD", "CAD", "SGD", "NZD", "TWD", "peso"},
    "¥": {"CNY", "JPY", "元"},
    "元": {"CNY", "TWD", "¥"},
    "pound": {"£", "lb", "pound-force"},
    "lb": {"pound-force"},
    "franc": {"CHF"},
    "degree": {"°C", "°F"},
}
_NAMES: dict[Unit, str] = {
    ("%", 0): "%,percent,per cent,pct",
    ("%", -1): "‰",
    ("points", 0): "percentage point,percentage-point,percent point,% point,point,pp,ppt,pct point,"
    "个百分点,個百分點,百分点",
    ("times", 0): "times,fold,倍",
    ("points", -2): "basis point,basis-point,bp,个基点,個基點",
    ("metre", 3): "km,kph,kilometer,kilometre,公里,千米",
    ("metre", 0): "meter,metre,米",
    ("metre", -2): "cm,centimeter,centimetre,厘米",
    ("metre", -3): "mm,millimeter,millimetre,毫米",
    ("metre", -6): "µm,μm,micron,micrometer,micrometre,微米",
    ("metre", -9): "nm,nanometer,nanometre,纳米",
    ("m²", 0): "m²,m2,m^2,sq m,square meter,square metre,平方米",
    ("m²", -4): "cm²,cm2,cm^2,square centimeter,square centimetre,平方厘米",
    ("m²", -6): "mm²,mm2,mm^2,square millimeter,square millimetre,平方毫米",
    ("m²", 4): "ha,hectare,公顷",
    ("m²", 6): "km²,km2,km^2,sq km,square km,square kilometer,square kilometre,平方公里,平方千米",
    ("acre", 0): "acre,英亩",
    ("mu", 0): "亩",
    ("litre", 12): "km³,km3,cubic kilometer,cubic kilometre,bcm,立方千米,立方公里",
    ("litre", 3): "m³,m3,m^3,cubic meter,cubic metre,立方米",
    ("litre", 0): "liter,litre,公升,升",
    ("litre", -1): "dl,deciliter,decilitre,分升",
    (
        "litre",
        -3,
    ): "ml,milliliter,millilitre,毫升,cm³,cm3,cubic centimeter,cubic centimetre,立方厘米",
    ("litre", -6): "µl,μl,microliter,microlitre,微升",
    ("cubic-foot", 9): "bcf",
    ("cubic-foot", 12): "tcf",
    ("barrel", 0): "barrel,bbl,桶",
    ("gallon", 0): "gallon,加仑",
    ("gram", -9): "ng,nanogram,纳克",
    ("gram", -6): "µg,μg,ug,mcg,microgram,微克",
    ("gram", -3): "mg,milligram,毫克",
    ("gram", 0): "gram,克",
    ("gram", 3): "kg,kilogram,公斤,千克",
    ("gram", 6): "ton,tonne,metric ton,吨,噸",
    ("gram", 9): "kt,kilotonne,ktoe",
    ("gram", 12): "mt,megatonne,mtoe",
    ("gram", 15): "gt,gigatonne,gigaton,gtoe",
    ("jin", 0): "斤",
    ("calorie", 0): "kcal,kilocalorie,calorie,千卡,大卡,卡路里",
    ("ppm", 0): "ppm,parts per million",
    ("ppm", -3): "ppb,parts per billion",
    ("lb", 0): "lb,磅",
    ("pound", 0): "pound",
    ("ounce", 0): "oz,ounce,盎司",
    ("mile", 0): "mile,mph,英里",
    ("foot", 0): "foot,feet,ft,英尺",
    ("inch", 0): "inch,inches,英寸",
    ("second", 0): "second,sec,秒",
    ("second", -3): "ms,millisecond,毫秒",
    ("second", -6): "µs,μs,microsecond,微秒",
    ("second", -9): "ns,nanosecond,纳秒",
    ("minute", 0): "minute,min,分钟",
    ("hour", 0): "hour,hr,小时,个小时",
    ("day", 0): "day,天,working day,business day,个工作日",
    ("week", 0): "week,个星期,星期,周",
    ("months", 0): "month,个月,個月",
    ("years", 0): "year,yr",
    ("dB", 0): "db,dba,decibel,分贝",
    ("IU", 0): "iu,international unit,国际单位",
    ("rpm", 0): "rpm",
    ("$", -2): "cent,¢,美分",
    ("€", -2): "euro cent,欧分",
    ("£", -2): "pence,便士",
    ("A", 0): "amp,ampere,安培",
    ("A", -3): "milliamp,milliampere,毫安",
    ("°C", 0): "°c,℃,degrees celsius,degrees c,摄氏度",
    ("°F", 0): "°f,℉,degrees fahrenheit,degrees f,华氏度",
    ("degree", 0): "degree",
} | {(kind, 0): names for kind, names in CURRENCY_NAMES.items()}
_PREFIXES = [
    ("m", "milli", "毫", -3),
    ("µ", "micro", "微", -6),
    ("μ", "micro", "微", -6),
    ("", "", "", 0),
    ("k", "kilo", "千", 3),
    ("M", "mega", "兆", 6),
    ("G", "giga", "吉", 9),
    ("T", "tera", "太", 12),
    ("P", "peta", "拍", 15),
]
_PREFIXED = {
    "bit": ("b,bit,bps", "bit", "比特"),
    "byte": ("B,iB,Bps", "byte", "字节"),
    "W": ("W,Wp", "watt", "瓦"),
    "Wh": ("Wh,W·h,W h", "watt-hour,watt hour", "瓦时,瓦時"),
    "Hz": ("Hz", "hertz", "赫,赫兹"),
    "V": ("V", "volt", "伏"),
    "Ah": ("Ah", "amp-hour", "安时"),
    "J": ("J", "joule", "焦耳"),
    "Pa": ("Pa", "pascal", "帕"),
    "Sv": ("Sv", "sievert", "希沃特"),
    "VA": ("VA", "volt-ampere", "伏安"),
    "FLOPS": ("FLOPS,FLOP", "flop", "次浮点运算"),
    "mol": ("mol", "mole", "摩尔"),
}
"""Each kind has its symbols, its English names and its Chinese names."""


def _tables() -> tuple[dict[str, Unit], dict[str, Unit]]:
    """Return the symbols, whose case matters, and the spellings that may have any case."""
    symbols: dict[str, Unit] = {"g": ("gram", 0), "L": ("litre", 0), "h": ("hour", 0)}
    symbols |= {"m": ("metre", 0), "t": ("gram", 6), "Mg": ("gram", 6), "ML": ("litre", 6)}
    symbols |= {"mA": ("A", -3), "µA": ("A", -6), "μA": ("A", -6), "kA": ("A", 3)}
    symbols |= {"A": ("A", 0), "s": ("second", 0), "x": ("times", 0), "Nm": ("newton-meter", 0)}
    names: dict[str, Unit] = {}
    for letter, word, chinese, power in _PREFIXES:
        for kind, (signs, english, han) in _PREFIXED.items():
            is_data = kind in ("bit", "byte")
            if is_data and power < 0:
                continue
            unit = (kind, power)
            own = [letter + sign for sign in signs.split(",") if letter or not is_data]
            symbols |= dict.fromkeys(own, unit)
            # People type `kwh` and `gb`. The later and commoner unit takes such a spelling.
            names |= {symbol.lower(): unit for symbol in own if len(symbol) > 1}
            names |= {word + name: unit for name in english.split(",")}
            names |= {chinese + name: unit for name in han.split(",")}
        names |= {f"{letter.lower()}bps": ("bit", power)} if power > 0 else {}
    del symbols["kb"]  # It nearly always means kilobytes.
    for unit, spellings in _NAMES.items():
        names |= dict.fromkeys(spellings.split(","), unit)
    return symbols, names


_SYMBOLS, _ANY_CASE = _tables()
_SPELLINGS = "|".join(map(re.escape, sorted(_ANY_CASE, key=len, reverse=True)))
_LETTERS = "".join(symbol for symbol in _SYMBOLS if len(symbol) == 1)
UNIT = (
    # Some words only start as a unit does: a carat is no gram.
    "(?!千?克拉|千克朗|天文|秒差距|周[年岁歲期边邊]|升[至到级高]|point[- ]of)"
    # Nor are these units: the 1990s, phase 2A, 300 A-shares, 4 x 100.
    r"(?!(?-i:(?<=0)s|(?<=[^\d.]\d)A|A[-s股级]|x ?\d))"
    rf"(?:{_SPELLINGS}|(?-i:[mµμk]A|[{_LETTERS}](?![&/-][A-Z]|\d)))"
)
"""This matches a unit after a number, in a pattern that ignores case."""


def unit_named(name: str) -> Unit:
    """Return the unit with this spelling, whose kind is empty if there is none."""
    return _SYMBOLS.get(name) or _ANY_CASE.get(name.lower(), ("", 0))


def units_agree(source: str, claimed: str) -> bool:
    """Tell whether a claim may write a source's kind of unit in this way."""
    if source == claimed or claimed in _MAY_MEAN.get(source, ()):
        return True
    # A reader takes a bare dollar sign for the US dollar.
    return source == "USD" if claimed == "$" else source in _MAY_MEAN.get(claimed, ())
