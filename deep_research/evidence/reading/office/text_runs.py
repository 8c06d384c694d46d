"""Joins the differently formatted stretches of a paragraph into the line that the eye reads."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

from deep_research.evidence.reading.content import line, lowered, raised

Look = Literal["plain", "raised", "lowered", "gone", "equation"]


class TextRun(NamedTuple):
    text: str
    look: Look = "plain"


def joined(spans: Iterable[TextRun]) -> str:
    written, apart = "", False
    # Office cuts a run anywhere, even between the sign and the digits of an exponent.
    for look, run in groupby((span for span in spans if span.text), lambda span: span.look):
        text = "".join(span.text for span in run)
        if look == "gone":
            apart = True
            if text != text.strip():
                written += " "
            continue
        if look in ("raised", "lowered"):
            text = _shifted(text, look, written)
        elif (apart or look == "equation") and _is_word(written[-1:]) and _is_word(text[0]):
            written += " "
        written += text
        apart = look == "equation" or (look == "raised" and "^" in text)
    return line(written)


def web_links(addresses: Iterable[str]) -> tuple[str, ...]:
    web = (a for a in addresses if a.lower().startswith(("http://", "https://")))
    return tuple(dict.fromkeys(web))


def _shifted(text: str, look: Look, before: str) -> str:
    core = text.strip()
    if not core or (core[0], core[-1]) == ("[", "]"):
        return text
    return text.replace(core, (raised if look == "raised" else lowered)(core, before))


def _is_word(character: str) -> bool:
    return character.isascii() and character.isalnum()
