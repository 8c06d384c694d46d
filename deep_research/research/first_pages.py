"""Has a model name documents from their first pages, and keeps only the words that are there."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from deep_research.core.bibliography import WORK_KINDS, Description
from deep_research.core.options import MAX_TITLE
from deep_research.evidence import Document
from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.document import text_of
from deep_research.evidence.text import WIDE, count_tokens, one_line, shorten
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import INTEGER, TEXT, Prompt, list_of, object_of, prompt
from deep_research.research.replies import by_id, lines_in

PAGE_TOKENS, REPLY_TOKENS = 350, 80
"""A document has this many tokens of the prompt, and is expected to take this many of the reply."""
MOST_AUTHORS = 20
_FIELDS = object_of(
    id=INTEGER,
    title=TEXT,
    number=TEXT,
    authors=list_of(TEXT, MOST_AUTHORS),
    date=TEXT,
    publisher=TEXT,
    kind={"type": "string", "enum": list(WORK_KINDS)},
)
SCHEMA = object_of(documents={"type": "array", "items": _FIELDS})
_CHINESE_DIGITS = str.maketrans("〇○零一二三四五六七八九", "000123456789")


def first_page(document: Document) -> str:
    """Return the document's opening. A bare cover runs on into the page that has the imprint."""
    blocks = takewhile(lambda block: (block.page or 1) <= 2, document.blocks)
    text = text_of(blocks) or document.text
    return shorten(text[: 8 * PAGE_TOKENS].replace("\n\n", "\n"), PAGE_TOKENS)


def describe(caller: ModelCaller, pages: Sequence[str]) -> dict[int, Description]:
    """Return a description for each page, by its index. Those that don't fit the call get none."""
    shown: list[str] = []

    def build(room: int) -> Prompt:
        shown.clear()
        for page in pages:
            room -= count_tokens(page)
            if room < 0 and shown:
                break
            shown.append(page)
        return prompt("first_pages", caller.context.report, 0, schema=SCHEMA, pages=shown)

    room = sum(map(count_tokens, pages)) + PAGE_TOKENS
    reply_tokens = REPLY_TOKENS * len(pages)
    return caller.ask(build, partial(_read, shown), room=room, reply_tokens=reply_tokens)


def _read(pages: Sequence[str], reply: Reply, _: Prompt) -> dict[int, Description]:
    said = by_id(reply, "documents")
    return {index: confirmed(said.get(index + 1, {}), page) for index, page in enumerate(pages)}


def confirmed(said: Mapping[str, Any], page: str) -> Description:
    """Return those parts of a model's description whose words are on the page."""
    words = _words(page)

    def is_there(text: str) -> bool:
        return bool(_words(text).strip()) and _words(text) in words

    def field(name: str) -> str:
        text = one_line(said[name]) if isinstance(said.get(name), str) else ""
        return text if len(text) <= MAX_TITLE and is_there(text) else ""

    found = Description()
    if title := field("title"):
        # A kind has no words to confirm, so it counts only from a model that could read the title.
        if said.get("kind") in WORK_KINDS:
            found["kind"] = said["kind"]
        number = field("number") if found.get("kind") == "standard" else ""
        found["title"] = title if _words(number) in _words(title) else f"{number} {title}".strip()
    authors = [
        name
        for name in lines_in(said.get("authors"), MOST_AUTHORS, MAX_TITLE)
        if "@" not in name and (is_there(name) or is_there(" ".join(reversed(name.split(",")))))
    ]
    if authors:
        found["authors"] = authors
    if publisher := field("publisher"):
        found["publisher"] = publisher
    if date := _confirmed_date(str(said.get("date") or ""), page):
        found["date"] = date
    return found


def _confirmed_date(said: str, page: str) -> str:
    """Return as much of the date as the page states, which may be only its year."""
    if not re.fullmatch(r"[12][0-9]{3}(-[0-9]{1,2}){0,2}", said):
        return ""
    parts = tuple(map(int, said.split("-")))
    stated = [figure.parts for figure in find_figures(page) if figure.kind == "date"]
    for length in range(len(parts), 1, -1):
        if all(parts[:length]) and any(date[:length] == parts[:length] for date in stated):
            return "-".join(f"{part:02}" for part in parts[:length])
    has_year = f" {parts[0]} " in _words(page.translate(_CHINESE_DIGITS))
    return str(parts[0]) if has_year else ""


def _words(text: str) -> str:
    """Return the text's words and numbers between spaces, whatever its case and punctuation.

    An e-mail address has none, so that it can't vouch for a name.
    """
    text = " ".join(w for w in unicodedata.normalize("NFKC", text).split() if not _is_email(w))
    spaced = WIDE.sub(r" \g<0> ", text.casefold())
    return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", spaced), ""])


def _is_email(word: str) -> bool:
    return "@" in word and not WIDE.search(word)
