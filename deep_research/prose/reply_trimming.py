"""Removes what a model puts around a section, such as a fence, its title or a reference list."""

import json
import re
import textwrap
from collections.abc import Collection
from itertools import takewhile

from deep_research.evidence.text import clean
from deep_research.prose.citations import BRACKETED
from deep_research.prose.commonmark import parser
from deep_research.prose.escaping import ordinary_brackets

_NUMBERING = r"(?:(?:section |第)?(?:\d+(?:\.\d+)*|[一二三四五六七八九十]+)[.、:：)）章节 ] ?)?"
# These can as well be the subject of a real subsection.
_LOOSE_LABEL = r"(?:data )?sources?|(?:数据|信息)?[来來]源|引用"
_LABEL = (
    r"references?(?: list| cited)?|bibliography|works cited|citations|footnotes|further reading"
    r"|sources (?:cited|used)|cited sources|(?:sources|notes) (?:and|&) references"
    r"|(?:主要)?(?:[参參]考|引用)(?:文[献獻]|[资資]料|[来來]源|链接|連結|列表)|[参參]考|脚注"
    r"|[资資]料[来來]源|引用的著作"
)
REFERENCES = re.compile(
    rf"[#*_ 【]*{_NUMBERING}(?:{_LABEL}|(?P<loose>{_LOOSE_LABEL}))[*_ 】#]*"
    r"(?:[:：][*_ ]*(?P<rest>.*))?",
    re.IGNORECASE,
)
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)、])\s+")
_LEADING_CITATION = re.compile(rf"(?:{_ITEM.pattern})?(?:{BRACKETED})", re.IGNORECASE)
_CITED_SENTENCE = re.compile(
    rf"(?:{BRACKETED}) ?[.。!！?？]|[.。!！?？] ?(?:{BRACKETED})", re.IGNORECASE
)
_DEFINITION = re.compile(r" {0,3}\[(?:\^[^\]]+|\d+)\][:：]")
_WRAPPER = re.compile(
    r"(?:[^\n]{0,200}[:：]\s*\n(?=[`~]+ ?m))?(`{3,}|~{3,}) ?(markdown|md|text|) *\n", re.IGNORECASE
)
# These match a chat model's words to its user, before and after the section.
_GREETING = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay|好的|当然)[!,.！，。] ?)?"
    r"(?:(?:here(?: is|['’]s)|below is) (?:the|a|your) (?:\w+ ){0,2}(?:section|version|draft)\b"
    r"|(?:以下|下面)是[^\n]{0,40}(?:章节|小节|本节|正文|后的(?:内容|版本)))[^\n\[]{0,100}[:：.。]\s*\n",
    re.IGNORECASE,
)
_FAREWELL = re.compile(
    r"(?<=\n)(?:let me know if|i hope this|would you like me|希望[^\n]{0,12}对[您你]有"
    r"|如果?[您你]?(?:还)?需要?[^\n]{0,40}(?:告诉我|告知我))[^\n\[]{0,150}\s*\Z",
    re.IGNORECASE,
)
_BODY_FIELDS = ("content", "body", "text", "markdown", "section")
_ECHOED_TAG = re.compile(r"\A<(current|written|section|answer)>\s*(.*?)(?:</\1>\s*)?\Z", re.DOTALL)


def section_body(reply: str, title: str, source_titles: Collection[str]) -> str:
    """Return the section's own Markdown. It ends in a newline only if its last line is whole."""
    text = textwrap.dedent(ordinary_brackets(clean(_out_of_json(reply)))).lstrip()
    text = _FAREWELL.sub("", _GREETING.sub("", text))
    text = _unfenced(_ECHOED_TAG.sub(r"\2", text))
    lines = text.split("\n")
    code = {
        number
        for token in parser().disable("inline").parse(text)
        if token.type in ("fence", "code_block") and token.map
        for number in range(*token.map)
    }
    index = 0
    while index < len(lines):
        end = index if index in code else _end_of_extra(lines, index, title, source_titles)
        lines[index:end] = [""] * (end - index)
        index = max(end, index + 1)
    return "\n".join(lines)


def _out_of_json(reply: str) -> str:
    """Return the text inside a reply such as `{"title": ..., "content": ...}`, or else the reply."""
    try:
        fields = json.loads(reply.strip().removeprefix("```json").removesuffix("```"), strict=False)
    except (ValueError, RecursionError):
        return reply
    values = [fields.get(name) for name in _BODY_FIELDS] if isinstance(fields, dict) else []
    return next((value for value in values if isinstance(value, str)), reply)


def _unfenced(text: str) -> str:
    """Remove a code fence that wraps the whole section."""
    opening = _WRAPPER.match(text)
    if not opening:
        return text
    body = text[opening.end() :]
    fences = list(re.finditer(rf"(?m)(?:^ *|(?<=[.。\]])){opening[1]}+(.*)$", body))
    if not opening[2].lower().startswith("m") and fences:
        first = fences[0]
        if not first[1].strip() and body[first.end() :].strip():
            return text  # The section merely starts with a block of code.
    if len(fences) % 2:
        return body[: fences[-1].start()] + body[fences[-1].end() :] + "\n"
    return body


def _end_of_extra(lines: list[str], index: int, title: str, source_titles: Collection[str]) -> int:
    """Return the end of the lines to drop from `index` on, which is `index` if there are none."""
    line = lines[index].strip()
    end = index + 1
    underlined = end < len(lines) and bool(re.fullmatch(r" *(?:=+|-+) *", lines[end]))
    after_heading = end + 1 if underlined else end
    if _DEFINITION.match(line):
        while end < len(lines) and lines[end].startswith(("  ", "\t")):
            end += 1
        return end
    is_heading = underlined or line.startswith("#") or not any(lines[:index])
    if is_heading and _words(title) and _words(line) == _words(title):
        return after_heading
    if label := REFERENCES.fullmatch(line):
        if rest := label["rest"]:
            return end if _is_entry(rest) and _has_words(rest) else index
        start = after_heading
        if _is_prose(lines[start:]):
            return index
        end = _end_of_references(lines, start, source_titles if label["loose"] else None)
        return end if end == len(lines) or any(map(str.strip, lines[start:end])) else index
    if (citation := _LEADING_CITATION.match(line)) and _has_words(line):
        rest = line[citation.end() :].strip(' *"“《.')
        if "://" in rest or rest.rstrip("”》") in source_titles:
            return end
    return index


def _end_of_references(lines: list[str], start: int, titles: Collection[str] | None) -> int:
    """Return the index of the first line after a reference list.

    `titles` is given when the heading could be a real subsection's. Each line must then name one of
    those sources.
    """
    for index in range(start, len(lines)):
        line = lines[index]
        if not line.strip() or _LEADING_CITATION.match(line):
            continue
        if line.lstrip().startswith(("#", "```", "~~~")):
            return index
        cites = _CITED_SENTENCE.search(line) or (titles is not None and re.search(BRACKETED, line))
        listed = _ITEM.match(line) or not line.rstrip().endswith((".", "。"))
        named = titles is None or (listed and any(title and title in line for title in titles))
        if cites or not (named or _is_entry(line)):
            return index
    return len(lines)


def _is_prose(lines: list[str]) -> bool:
    """Tell whether a subsection opens with no list and goes on to cite, as references never do."""
    own = list(takewhile(lambda line: not line.lstrip().startswith("#"), filter(str.strip, lines)))
    opens = own and not _ITEM.match(own[0]) and not _LEADING_CITATION.match(own[0])
    return bool(opens and any(map(_CITED_SENTENCE.search, own)))


def _is_entry(line: str) -> bool:
    return "://" in line or bool(_LEADING_CITATION.match(line))


def _has_words(line: str) -> bool:
    return any(map(str.isalpha, re.sub(rf"(?i)(?:{BRACKETED})(?:\([^()]*\))?", "", line)))


def _words(heading: str) -> str:
    return re.sub(rf"^[#*_ ]*{_NUMBERING}|[\W_]", "", heading.casefold())
