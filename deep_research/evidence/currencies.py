"""Lists the currencies that code can read, for documents, tables and claims alike."""

import re

CURRENCY_NAMES = {
    "$": "$,dollar",
    "USD": "us$,usd,us dollar,u.s. dollar,美元,美金,块美元,块美金",
    "HKD": "hk$,hkd,hong kong dollar,港元,港币,港幣",
    "AUD": "a$,au$,aud,australian dollar,澳元",
    "CAD": "c$,ca$,cad,canadian dollar,加元",
    "SGD": "s$,sgd,singapore dollar,新加坡元",
    "NZD": "nz$,nzd,new zealand dollar,新西兰元",
    "TWD": "nt$,twd,ntd,新台币,新台幣,元新台币,元新台幣",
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
CURRENCIES = frozenset(CURRENCY_NAMES)
_SPELLINGS = [name for names in CURRENCY_NAMES.values() for name in names.split(",")]
SIGNS = "".join(name for name in _SPELLINGS if len(name) == 1 and not name.isalpha()) + "￥"
SIGN = f"[{SIGNS}]"
CODE = "|".join(n.upper() for n in _SPELLINGS if re.fullmatch("[a-z]{3}", n) and n != "yen")
_COUNTRIES = "|".join(name[:-1].upper() for name in _SPELLINGS if re.fullmatch(r"\w+\$", name))
CURRENCY = rf"(?<![a-z])(?:{_COUNTRIES})\$|{SIGN}|人民[币幣]|新台[币幣]|港[币幣]|\b(?:{CODE})"
"""This matches a currency before a number."""
