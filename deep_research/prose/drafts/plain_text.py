"""Converts a draft in plain text, where a line may be a paragraph or a heading, to Markdown."""

import re

from deep_research.evidence.reading.plain_text import SENTENCE_END, read_plain
from deep_research.prose.parsing import block_tokens

_FRONT_MATTER = re.compile(r"\A---(\n(?:[\w-]+:.*\n(?: .*\n)*)+)---$", re.MULTILINE)
_NUMERAL = "[一二三四五六七八九十]+"
_TITLE = r"[^。；;！|\n]{1,40}"
_HEADING = re.compile(
    rf"(?:(?P<chapter>第{_NUMERAL}(?:章|部分)[ ：:\u3000])|(?P<part>{_NUMERAL}[、．.]|第{_NUMERAL}节)"
    rf"|(?P<point>[(（]{_NUMERAL}[)）])){_TITLE}"
)
_LEVELS = {"chapter": "##", "part": "###", "point": "####"}


def is_plain(text: str) -> bool:
    """Tell whether the text lacks Markdown's headings."""
    return not any(token.markup.startswith("#") for token in block_tokens(text))


def with_headings(text: str) -> str:
    """Make headings of short lines that are numbered in the Chinese way, and of a title above."""
    lines = text.split("\n")
    code = {n for t in block_tokens(text) if t.type == "fence" and t.map for n in range(*t.map)}
    filled = [(n, line.strip(" \t\u3000*")) for n, line in enumerate(lines) if line.strip()]
    found = [None if n in code else _HEADING.fullmatch(words) for n, words in filled]
    kinds = ["", *(match.lastgroup if match else "" for match in found), ""]
    has_headings = False
    for place, (number, words) in enumerate(filled):
        before, kind, after = kinds[place : place + 3]
        # Neighbours that are numbered alike are the items of a list.
        if kind and kind not in (before, after):
            lines[number], has_headings = f"\n{_LEVELS[kind]} {words}\n", True
    if has_headings and not kinds[1] and filled[0][0] not in code:
        number, words = filled[0]
        if re.fullmatch(_TITLE, words) and words[0].isalnum() and not SENTENCE_END.search(words):
            lines[number] = f"# {words}\n"
    return "\n".join(lines)


def with_paragraphs(text: str, was_plain: bool) -> str:
    """Part plain text's lines into paragraphs, and keep indented sentences from being code."""
    text = _FRONT_MATTER.sub(r"```\1```", text)
    lines = text.split("\n")
    for token in reversed(block_tokens(text)):
        if token.level or not token.map:
            continue
        start, end = token.map
        own = "\n".join(lines[start:end])
        if token.type == "code_block" and (was_plain or SENTENCE_END.search(own[-10:])):
            own = "\n".join(map(str.strip, lines[start:end]))
        elif not (token.type == "paragraph_open" and was_plain and end - start > 1):
            continue
        own = re.sub(r"(?<![.!?:])\n *(?=[a-z]+ )", " ", own)
        lines[start:end] = [f"\n{block.written()}\n" for block in read_plain(own).blocks]
    return "\n".join(lines)
