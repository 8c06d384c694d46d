"""Lists the currencies that code can read, for documents, tables and claims alike.

The common ones are listed with their signs and everyday names. Unicode's locale data, through
Babel, names the rest.
"""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

CURRENCY_NAMES = {
    "$": "$,dollar",
    "USD": "us$,usd,us dollar,u.s. dollar,美元,美金,块美元,块美金",
    "HKD": "hk$,hkd,hong kong dollar,港元,港币,港幣",
    "AUD": "a$,au$,aud,australian dollar,澳元",
    "CAD": "c$,ca$,cad,canadian dollar,加元",
    "SGD": "s$,sgd,singapore dollar,新加坡元",
    "NZD": "nz$,nzd,new zealand dollar,新西兰元",
    "TWD": "nt$,twd,ntd,新台币,新台幣,元新台币,元新台幣",
    "MOP": "mop$,pataca,澳门元,澳門元",
    "€": "€,eur,euro,欧元,歐元",
    "£": "£,gbp,pounds sterling,英镑,英鎊",
    "¥": "¥",
    "元": "元,块,块钱,塊,塊錢",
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
    "peso": "peso,mx$,mxn,比索",
    "crown": "crown,krona,kronor,krone,kroner,sek,nok,dkk,czk,克朗",
}
"""Each currency has its signs, its codes and its names, in lower case."""
_SPELLINGS = [name for names in CURRENCY_NAMES.values() for name in names.split(",")]
SIGNS = "".join(name for name in _SPELLINGS if len(name) == 1 and not name.isalpha()) + "￥"
SIGN = f"[{SIGNS}]"
_CODE = "|".join(n.upper() for n in _SPELLINGS if re.fullmatch("[a-z]{3}", n) and n != "yen")
_COUNTRIES = "|".join(name[:-1].upper() for name in _SPELLINGS if re.fullmatch(r"\w+\$", name))
CURRENCY = (
    rf"(?<![A-Za-z])(?:(?:{_COUNTRIES})\$|(?-i:[A-Z]{{1,2}}){SIGN}|{_CODE})"
    rf"|{SIGN}|人民[币幣]|新台[币幣]|港[币幣]"
)
"""This matches a currency before a number, which may have its country's letters, as `CN¥` has."""
_CODES_OF_SMALL_AMOUNTS = ("ILS", "PLN", "RUB", "SAR", "TRY", "ZAR")
"""Before a small number other codes may be names, as in COP 28 or PHP 8."""
_ORDINARY_WORDS = ("real", "reals", "mark", "marks", "gold")
_LISTED = {name: kind for kind, names in CURRENCY_NAMES.items() for name in names.split(",")}


class _WorldCurrencies(NamedTuple):
    """Each has the kind of its last word, so that a dinar is never a franc but is any dinar."""

    by_name: dict[str, str]
    by_code: dict[str, str]
    names: re.Pattern[str]


def is_currency(kind: str) -> bool:
    """Tell whether a figure of this kind is money. A pound may be a weight, so it doesn't count."""
    return kind in CURRENCY_NAMES or (
        kind not in ("", "pound") and kind in _world().by_code.values()
    )


def currency_named_at(text: str, start: int) -> str:
    """Return the kind of a name such as `zloty`, `Mexican pesos` or `兰特`, or nothing."""
    found = _world().names.match(text, start)
    return _world().by_name[found[1]] if found else ""


def currency_marked_by(before: str, is_large: bool) -> str:
    """Return the kind of a code or a sign, such as `PLN` or `₺`, that ends the text, or nothing."""
    found = re.search(r"(?:(?<![A-Za-z])([A-Z]{3}|Rs)|([\u20a0-\u20c0])) ?\Z", before)
    if found is None:
        return ""
    if code := found[1]:
        is_money = is_large or code in _CODES_OF_SMALL_AMOUNTS
        return "INR" if code == "Rs" else _world().by_code.get(code, "") if is_money else ""
    word = unicodedata.name(found[2], "").lower().removesuffix(" sign").rpartition(" ")[2]
    return _world().by_name.get(word, "")


@cache
def _world() -> _WorldCurrencies:
    from babel import Locale
    from babel.core import get_global
    from babel.numbers import get_currency_name

    in_use = {
        code
        for history in get_global("territory_currencies").values()
        for code, _, end, is_tender in history
        if is_tender and end is None
    }
    chinese = [Locale.parse("zh"), Locale.parse("zh_Hant")]
    by_name: dict[str, str] = {}
    by_code = {}
    for code in sorted(in_use):
        names = [get_currency_name(code, count, "en") for count in (1, 2)]
        words = [name.split()[-1].lower() for name in names]
        kind = by_code[code] = _LISTED.get(code.lower()) or _LISTED.get(words[0], words[0])
        for word in words:
            if len(word) > 3 and word not in _ORDINARY_WORDS:
                by_name.setdefault(word, _LISTED.get(words[0], words[0]))
        for locale in chinese:
            names.append(name := locale.currencies.get(code, code))
            word = name.removeprefix(locale.territories.get(code[:2], ""))
            if len(word) > 1 and word != name:
                by_name.setdefault(word, _LISTED.get(words[0], words[0]))
        by_name |= dict.fromkeys(names, kind)
    spellings = "|".join(map(re.escape, sorted(by_name, key=len, reverse=True)))
    return _WorldCurrencies(by_name, by_code, re.compile(f" ?({spellings})(?![A-Za-z])"))
