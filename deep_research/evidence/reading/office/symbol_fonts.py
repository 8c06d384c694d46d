"""Maps the characters that a file stores to those that symbol fonts draw in their place."""

UNKNOWN = "\ufffd"
_LOWER_HALF = (
    " !∀#∃%&∍()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟ"
    "ΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_\ufffdαβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
)
_UPPER_HALF = (
    "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…\ufffd\ufffd↵ℵℑℜ℘⊗⊕∅∩"
    "∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√·¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd⟩∫"
)
_FONTS = {
    "symbol": dict(enumerate(_LOWER_HALF, 0x20)) | dict(enumerate(_UPPER_HALF, 0xA0)),
    # Of the picture fonts, what says something in a form or a table: ticks, boxes and arrows.
    "wingdings": dict(zip(b" JLlnoq\x9f\xa7\xa8\xd8", " ☺☹●■☐☐•▪☐➢", strict=True))
    | dict(zip(b"\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xfb\xfc\xfd\xfe", "←→↑↓←→↑↓✗✓☒☑", strict=True)),
    "wingdings 2": dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True)),
    "wingdings 3": dict(zip(b" pq", " ▲▼", strict=True)),
    "webdings": {0x20: " "},
}


def drawn(text: str, font: str, private_font: str = "") -> str:
    """Return the text as `font` shows it.

    Office also stores a symbol as U+F000 plus its place in a font.
    """
    table = _FONTS.get(font.lower())
    if table is None and text.isascii():
        return text
    private = _FONTS.get(private_font.lower()) or table or _FONTS["symbol"]

    def shown(code: int) -> str:
        if 0xF020 <= code <= 0xF0FF:
            return private.get(code - 0xF000, UNKNOWN)
        return table.get(code, UNKNOWN) if table and 0x20 <= code <= 0xFF else chr(code)

    return "".join(shown(ord(character)) for character in text)


def symbol(code: str, font: str) -> str:
    """Return the character that has this hexadecimal number.

    One of an unknown font is not guessed.
    """
    character = chr(int(code, 16))
    known = font.lower() in _FONTS or not "\uf000" <= character <= "\uf0ff"
    return drawn(character, font) if known else UNKNOWN
