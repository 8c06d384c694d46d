"""Writes a list's count in the numerals that the list asks for."""

_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
_ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
_SERIES = {
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "ideographEnclosedCircle": "㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
}
_PATTERNS = {
    "none": "",
    "decimalZero": "{:02}",
    "decimalEnclosedParen": "({})",
    "decimalEnclosedFullstop": "{}.",
}


def numeral(count: int, form: str) -> str:
    """Write the count in the `form` that Word names. An unknown form gives digits."""
    match form if 0 < count < 10_000 else "":
        case "upperLetter":
            return chr(ord("A") + (count - 1) % 26) * ((count - 1) // 26 + 1)
        case "upperRoman":
            return _roman(count)
        case "lowerLetter" | "lowerRoman":
            return numeral(count, form.replace("lower", "upper")).lower()
        case "ordinal":
            last = 0 if count % 100 in (11, 12, 13) else count % 10
            return f"{count}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(last, 'th') }"
        case "chineseCounting" | "taiwaneseCounting" if count < 100:
            return numeral(count, "chineseCountingThousand")
        case "chineseCounting" | "taiwaneseCounting" | "ideographDigital" | "taiwaneseDigital":
            return "".join("〇一二三四五六七八九"[int(digit)] for digit in str(count))
        case "chineseCountingThousand" | "taiwaneseCountingThousand" | "japaneseCounting":
            written = _chinese(count, "零一二三四五六七八九", "十百千")
            return written[1:] if 10 <= count < 20 else written
        case "chineseLegalSimplified":
            return _chinese(count, "零壹贰叁肆伍陆柒捌玖", "拾佰仟")
        case "ideographLegalTraditional":
            return _chinese(count, "零壹貳參肆伍陸柒捌玖", "拾佰仟")
    if 0 < count <= len(series := _SERIES.get(form, "")):
        return series[count - 1]
    return _PATTERNS.get(form, "{}").format(count)


def numbered(label: str, text: str) -> str:
    between = "" if label.endswith(("、", "）", "．")) else " "
    return f"{label}{between}{text}".strip()


def _roman(count: int) -> str:
    written = ""
    for letters, worth in _ROMAN.items():
        times, count = divmod(count, worth)
        written += letters * times
    return written


def _chinese(count: int, digits: str, units: str) -> str:
    written = ""
    for place, digit in reversed(list(enumerate(map(int, reversed(str(count)))))):
        if digit:
            written += digits[digit] + ("", *units)[place]
        elif not written.endswith(digits[0]):
            written += digits[0]
    return written.rstrip(digits[0])
