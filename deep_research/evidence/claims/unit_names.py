"""Lists the units and currencies that code can read, and says which of them agree."""

import re

Unit = tuple[str, int]
"""A unit is a kind, such as `W`, and the power of ten of its prefix."""

_CURRENCY_NAMES = {
    "$": "$,dollar",
    "USD": "us$,usd,us dollar,u.s. dollar,美元,美金",
    "HKD": "hk$,hkd,hong kong dollar,港元,港币,港幣",
    "AUD": "a$,au$,aud,australian dollar,澳元",
    "CAD": "c$,ca$,cad,canadian dollar,加元",
    "SGD": "s$,sgd,singapore dollar,新加坡元",
    "NZD": "nz$,nzd,new zealand dollar,新西兰元",
    "TWD": "nt$,twd,ntd,新台币,新台幣,元新台币,元新台幣",
    "€": "€,eur,euro,欧元,歐元",
    "£": "£,gbp,pounds sterling,英镑,英鎊",
    "¥": "¥",
    "元": "元",
    "CNY": "rmb,cny,yuan,renminbi,人民币,人民幣,元人民币,元人民幣",
    "JPY": "jpy,yen,日元,日圆,日圓,円",
    "KRW": "₩,krw,韩元,韓元",
    "INR": "₹,inr,rupee,卢比",
    "RUB": "₽,rouble,ruble,卢布",
    "BRL": "r$,brl,reais,雷亚尔",
    "CHF": "chf,swiss franc,瑞士法郎,瑞郎",
    "THB": "thb,baht,泰铢,泰銖",
    "VND": "vnd,越南盾",
    "IDR": "idr,rupiah,印尼盾",
    "MYR": "myr,ringgit,林吉特",
    "AED": "aed,dirham,迪拉姆",
    "peso": "peso,mxn,比索",
    "crown": "crown,krona,kronor,krone,kroner,sek,nok,dkk,czk,克朗",
}
CURRENCIES = frozenset(_CURRENCY_NAMES)
_MAY_MEAN = {
    "$": {"USD", "HKD", "AUD", "CAD", "SGD", "NZD", "TWD", "peso"},
    "¥": {"CNY", "JPY", "元"},
    "元": {"CNY", "TWD", "¥"},
    "pound": {"£", "lb"},
    "degree": {"°C", "°F"},
}
_NAMES: dict[Unit, str] = {
    ("%", 0): "%,percent,per cent,pct",
    ("%", -1): "‰",
    ("points", 0): "percentage point,percentage-point,percent point,% point,point,pp,ppt,pct point,"
    "个百分点,個百分點,百分点",
    ("points", -2): "basis point,basis-point,bp,个基点,個基點",
    ("metre", 3): "km,kph,kilometer,kilometre,公里,千米",
    ("metre", 0): "meter,metre,米",
    ("metre", -2): "cm,centimeter,centimetre,厘米",
    ("metre", -3): "mm,millimeter,millimetre,毫米",
    ("metre", -6): "µm,μm,micron,micrometer,micrometre,微米",
    ("metre", -9): "nm,nanometer,nanometre,纳米",
    ("m²", 0): "m²,m2,m^2,sq m,square meter,square metre,平方米",
    ("m²", 4): "ha,hectare,公顷",
    ("m²", 6): "km²,km2,km^2,sq km,square km,square kilometer,square kilometre,平方公里,平方千米",
    ("acre", 0): "acre,英亩",
    ("mu", 0): "亩",
    ("litre", 3): "m³,m3,m^3,cubic meter,cubic metre,立方米",
    ("litre", 0): "liter,litre,公升,升",
    ("litre", -1): "dl,deciliter,decilitre,分升",
    ("litre", -3): "ml,milliliter,millilitre,毫升",
    ("litre", -6): "µl,μl,microliter,microlitre,微升",
    ("barrel", 0): "barrel,bbl",
    ("gallon", 0): "gallon,加仑",
    ("gram", -9): "ng,nanogram,纳克",
    ("gram", -6): "µg,μg,ug,mcg,microgram,微克",
    ("gram", -3): "mg,milligram,毫克",
    ("gram", 0): "gram,克",
    ("gram", 3): "kg,kilogram,公斤,千克",
    ("gram", 6): "ton,tonne,metric ton,吨,噸",
    ("gram", 9): "kt,kilotonne",
    ("gram", 12): "mt,megatonne",
    ("gram", 15): "gt,gigatonne,gigaton",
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
    ("day", 0): "day,天",
    ("week", 0): "week,个星期,星期,周",
    ("months", 0): "month,个月,個月",
    ("years", 0): "year",
    ("°C", 0): "°c,℃,degrees celsius,degrees c,摄氏度",
    ("°F", 0): "°f,℉,degrees fahrenheit,degrees f,华氏度",
    ("degree", 0): "degree",
} | {(kind, 0): names for kind, names in _CURRENCY_NAMES.items()}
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
    "mol": ("mol", "mole", "摩尔"),
}
"""Each kind has its symbols, its English names and its Chinese names."""


def _tables() -> tuple[dict[str, Unit], dict[str, Unit]]:
    """Return the symbols, whose case matters, and the spellings that may have any case."""
    symbols: dict[str, Unit] = {"g": ("gram", 0), "L": ("litre", 0), "h": ("hour", 0)}
    symbols |= {"m": ("metre", 0), "t": ("gram", 6), "Mg": ("gram", 6), "ML": ("litre", 6)}
    symbols |= {"mA": ("A", -3), "µA": ("A", -6), "μA": ("A", -6), "kA": ("A", 3)}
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
    rf"(?:{_SPELLINGS}|(?-i:[{_LETTERS}](?![&/-][A-Z]|\d)))"
)
"""This matches a unit after a number, in a pattern that ignores case."""
CURRENCY = (
    r"(?:(?<![a-z])(?:US|HK|AU?|CA?|S|NZ|NT|R))?\$|[€£¥₩₹₽]|人民[币幣]|新台[币幣]|港[币幣]"
    r"|\b(?:USD|EUR|GBP|RMB|CNY|JPY|HKD|AUD|CAD|SGD|NZD|TWD|NTD|KRW|INR|BRL|CHF|SEK|NOK|DKK|CZK"
    r"|THB|VND|IDR|MYR|AED|MXN)"
)
"""This matches a currency before a number."""


def unit_named(name: str) -> Unit:
    """Return the unit with this spelling, whose kind is empty if there is none."""
    return _SYMBOLS.get(name) or _ANY_CASE.get(name.lower(), ("", 0))


def units_agree(source: str, claimed: str) -> bool:
    """Tell whether a claim may write a source's kind of unit in this way."""
    if source == claimed or claimed in _MAY_MEAN.get(source, ()):
        return True
    # A reader takes a bare dollar sign for the US dollar.
    return source == "USD" if claimed == "$" else source in _MAY_MEAN.get(claimed, ())
