"""Guesses a text's language where no model is asked, and names languages."""

import re
import unicodedata

from deep_research.evidence.text import HAN
from deep_research.messages import wording_for

# The first name is the one that prompts use.
_NAMES = {
    "en": ("English", "eng", "英语", "英文", "英語"),
    "zh": (
        *("Simplified Chinese", "Chinese", "Chinese Simplified", "Mandarin", "cn", "zho"),
        *("中文", "简体中文", "简体", "汉语", "普通话", "中文 简体"),
    ),
    "zh-TW": (
        *("Traditional Chinese", "Chinese Traditional"),
        *("繁體中文", "繁体中文", "正體中文", "繁體", "繁体", "中文 繁體", "中文 繁体"),
    ),
    "ja": ("Japanese", "jp", "日本語", "日语", "日文"),
    "ko": ("Korean", "한국어", "韩语", "韩文"),
    "fr": ("French", "français", "法语", "法文"),
    "de": ("German", "Deutsch", "德语", "德文"),
    "es": ("Spanish", "español", "西班牙语"),
    "pt": ("Portuguese", "português", "Brazilian Portuguese", "葡萄牙语"),
    "it": ("Italian", "italiano", "意大利语"),
    "ru": ("Russian", "русский", "俄语", "俄文"),
    "uk": ("Ukrainian", "українська", "乌克兰语"),
    "nl": ("Dutch", "Nederlands", "荷兰语"),
    "pl": ("Polish", "polski", "波兰语"),
    "cs": ("Czech", "čeština", "捷克语"),
    "sv": ("Swedish", "svenska", "瑞典语"),
    "tr": ("Turkish", "Türkçe", "土耳其语"),
    "el": ("Greek", "Ελληνικά", "希腊语"),
    "ar": ("Arabic", "العربية", "阿拉伯语"),
    "fa": ("Persian", "Farsi", "فارسی", "波斯语"),
    "he": ("Hebrew", "עברית", "希伯来语"),
    "hi": ("Hindi", "हिन्दी", "印地语"),
    "th": ("Thai", "ไทย", "泰语"),
    "vi": ("Vietnamese", "Tiếng Việt", "越南语"),
    "id": ("Indonesian", "Bahasa Indonesia", "印尼语"),
}
_LOCALE = re.compile(r"([a-z]{2})((?:[-_](?:[a-z]{2}|[a-z]{4}|\d{3})){1,2})(?:\.[\w-]+)?")

_HAN = re.compile(f"[{HAN}]")
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa]")
_CHINESE_GRAMMAR = re.compile("[的和与與是吗嗎呢？。，]|如何|什[么麼]|怎[么麼样樣]|哪")
_QUOTED = re.compile(r'"[^"]{1,80}"|“[^”]{1,80}”|《[^》]{1,80}》|\([^)]{1,80}\)')
_LATIN_WORD = re.compile("[a-zß-öø-ɏ]+")
_ANY_CASE = re.compile("[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+")
_SCRIPTS = {
    "ko": re.compile("[\uac00-\ud7af]+"),
    "ru": re.compile("[\u0400-\u04ff]{2,}"),
    "el": re.compile("[\u0386-\u03ce]{3,}"),
    "ar": re.compile("[\u0620-\u06d3]{2,}"),
    "he": re.compile("[\u05d0-\u05ea]{2,}"),
    "hi": re.compile("[\u0900-\u097f]{2,}"),
    "th": re.compile("[\u0e01-\u0e4e]{2,6}"),
}
# Languages that share a script with a larger one, by the letters that only they use.
_OWN_LETTERS = {"ru": ("uk", re.compile("[іїєґ]")), "ar": ("fa", re.compile("[پچژگکی]"))}
_COMMON_WORDS = {
    "en": "the of and is are was what how why which who when does do did in to for with on it a "
    "an as mean means between from about should can",
    "fr": "le la les des du de un une et est sont que qui quel quels quelle quelles comment "
    "pourquoi dans pour sur avec en au aux l d qu ce il elle",
    "de": "der die das den dem des ein eine und ist sind wie was warum welche für von mit auf im "
    "zu zum zur in sich werden wird funktioniert",
    "es": "el la los las de del un una y es son que qué cómo cuál cuáles por para con en se al a",
    "pt": "o a os as de do da dos das um uma e é são que como qual quais por para com em no na se",
    "it": "il lo la i gli le di del della dei delle dell un una e è sono che come quale quali "
    "perché per con in nel nella sul sulla cosa si l",
}
_PROSE_WORDS, _ENGLISH_SHARE = 15, 0.2


def detect_language(text: str) -> str:
    """Return the ISO code of the language that the text is written in, or English when in doubt."""
    # A name or quotation says little about the sentence around it.
    unquoted = _QUOTED.sub(" ", text)
    text = unquoted if any(map(str.isalpha, unquoted)) else text
    words = _LATIN_WORD.findall(unicodedata.normalize("NFKC", text).lower())
    common_english = set(_COMMON_WORDS["en"].split())
    english = sum(word in common_english for word in words)
    # Other scripts borrow Latin names freely, but never "the" or "what".
    latin = len(words) + 2 * english if english else len(words) / 3
    han, kana = len(_HAN.findall(text)), len(_KANA.findall(text))
    weights = {code: float(len(script.findall(text))) for code, script in _SCRIPTS.items()}
    cjk = "ja" if kana * 6 > han else "zh"
    weights[cjk] = (han + kana) / 2 + len(_CHINESE_GRAMMAR.findall(text)) if han + kana else 0
    code = max(weights, key=weights.__getitem__)
    if weights[code] and weights[code] >= latin:
        if code == "zh":
            return _chinese_script(text)
        relative, letters = _OWN_LETTERS.get(code, (code, None))
        return relative if letters and letters.search(text) else code
    return _latin_language(text, set(words), english / max(len(words), 1))


def _chinese_script(text: str) -> str:
    """Tell Traditional from Simplified: each one's old encoding lacks the other's characters."""
    han = "".join(_HAN.findall(text))
    traditional = len(han.encode("big5", "ignore")) > len(han.encode("gb2312", "ignore"))
    return "zh-TW" if traditional else "zh"


def _latin_language(text: str, words: set[str], english_share: float) -> str:
    votes = {code: len(words & {*common.split()}) for code, common in _COMMON_WORDS.items()}
    code = max(votes, key=votes.__getitem__)
    # One such word alone is as likely to be part of a name: Los Angeles, El Niño, MIT.
    guess = code if votes[code] > 1 else "en"
    # Statistics take a few English terms for anything. They need prose, or accents outside names.
    plain = [word for word in _ANY_CASE.findall(text) if word.islower()]
    is_prose = len(plain) >= _PROSE_WORDS and english_share < _ENGLISH_SHARE
    if is_prose or (votes[code] < 2 and not all(map(str.isascii, plain))):
        import chardet  # Slow to import, and few topics need it.

        found = chardet.detect(text.encode("utf-8", "ignore"))["language"]
        return found if found in _NAMES else guess
    return guess


def _key(name: str) -> str:
    return " ".join(re.sub("[(),_-]", " ", unicodedata.normalize("NFKC", name)).casefold().split())


_CODES = {_key(name): code for code, names in _NAMES.items() for name in (code, *names)}


def normalize_language(given: str) -> str | None:
    """Return the code for a language's name, code or locale, or None if it is unknown."""
    if code := _CODES.get(_key(given)):
        return code
    locale = _LOCALE.fullmatch(given.strip().lower())
    if not locale or locale[1] not in _NAMES:
        return None
    return wording_for(locale[0]) if locale[1] == "zh" else locale[1]


def language_name(code: str) -> str:
    """Return the language's name in English. An unknown code is returned as it is."""
    known = normalize_language(code)
    return _NAMES[known][0] if known else code
