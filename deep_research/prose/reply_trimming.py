"""Removes what a model puts around a section, such as a fence, its title or a reference list."""

import json
import re
import textwrap
from collections.abc import Collection

from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.currencies import is_currency
from deep_research.evidence.text import clean
from deep_research.prose.citations import BRACKETED, URL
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
_CITATION = re.compile(BRACKETED, re.IGNORECASE)
_ENTRY = re.compile(
    rf"\s*(?:[-*+] +|(?P<counted>\d+[.)、]) *)?(?:\**(?P<mark>{BRACKETED})\**[:：]?)?(?P<words>.*)",
    re.IGNORECASE,
)
_GOES_ON_AS_SENTENCE = re.compile(r" [a-z]+ .*\.\s*$")
"""This matches what follows a citation that is its sentence's subject: `[2] found no change.`"""
_PLAIN_SENTENCE = re.compile(r"(?!.*\d{4})(?:\w+(?: [a-z\d][^ .]*){2,}\.?|[^《.A-Za-z]+。)\s*")
"""This matches a sentence with none of the names, dates and stops that a reference has."""
_NOTE = re.compile(r"\A {0,3}\[(?:\^[^\]]+|\d+)\][:：] *")
_WRAPPER = re.compile(
    r"([^\n]{0,200}[:：]\s*\n(?=[`~]+ ?m)|)(`{3,}|~{3,}) ?(markdown|md|text|) *\n", re.IGNORECASE
)
# These are a chat model's set phrases. They match no free words, so no content can go with them.
_GREETING = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay|好的|当然)[!,.！，。] ?)?"
    r"(?:here it is|(?:here(?: is|['’]s)|below is) (?:the|your) (?:(?:revised|updated) )?section"
    r"|(?:以下|下面)是(?:修改后的|更新后的|该|本)?(?:章节|小节|本节|正文)的?(?:内容|正文)?)[:：.。]\s*\n",
    re.IGNORECASE,
)
_FAREWELL = re.compile(
    r"(?<=\n)(?:(?:let me know if you(?: want| need|['’]d like| would like) "
    r"(?:more|anything else|(?:any )?(?:further )?changes)|i hope this helps"
    r"|希望(?:以上内容|这)?对[您你]有所?帮助)[.!。！]\s*)+\Z",
    re.IGNORECASE,
)
_BODY_FIELDS = ("content", "body", "text", "markdown", "section")
_ECHOED_TAG = re.compile(r"\A<(current|written|section|answer)>\s*(.*?)(?:</\1>\s*)?\Z", re.DOTALL)


def section_body(reply: str, title: str, source_titles: Collection[str]) -> str:
    """Return the section's own Markdown. It ends in a newline only if its last line is whole."""
    text = textwrap.dedent(ordinary_brackets(clean(_out_of_json(reply)))).lstrip()
    text = _FAREWELL.sub("", _GREETING.sub("", text))
    text = _unfenced(_ECHOED_TAG.sub(r"\2", text))
    lines = _without_title(text.split("\n"), title)
    verbatim = {
        number
        for token in parser().disable("inline").parse("\n".join(lines))
        if token.type in ("fence", "code_block", "table_open") and token.map
        for number in range(*token.map)
    }
    titles = {_words(title) for title in source_titles} - {""}
    index = 0
    while index < len(lines):
        end = index
        if index not in verbatim and lines[index].strip():
            end = _end_of_references(lines, index, titles, verbatim)
            # A note that stays loses its label, or the parser would take it for a link's address.
            lines[index] = _NOTE.sub("\n", lines[index])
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
    body = opening[1] + text[opening.end() :]
    fences = list(re.finditer(rf"(?m)(?:^ *|(?<=[.。\]])){opening[2]}+(.*)$", body))
    if not opening[3].lower().startswith("m") and fences:
        first = fences[0]
        if not first[1].strip() and body[first.end() :].strip():
            return text  # The section merely starts with a block of code.
    if len(fences) % 2:
        # A bare fence before a named one opens no block, so it is the wrapper's own end.
        ends_early = len(fences) > 1 and not fences[0][1].strip() and fences[1][1].strip()
        closing = fences[0] if ends_early else fences[-1]
        return body[: closing.start()] + body[closing.end() :] + "\n"
    return body


def _without_title(lines: list[str], title: str) -> list[str]:
    """Remove the first line with words if it only repeats the section's title."""
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if _words(title) and _words(lines[first]) == _words(title):
        return lines[_after_heading(lines, first) :] or [""]
    return lines


def _after_heading(lines: list[str], index: int) -> int:
    is_underlined = index + 1 < len(lines) and re.fullmatch(r" *(?:=+|-+) *", lines[index + 1])
    return index + 2 if is_underlined else index + 1


def _end_of_references(
    lines: list[str], index: int, titles: Collection[str], verbatim: Collection[int]
) -> int:
    """Return the end of the reference list that starts at `index`, or `index` if none does.

    A heading such as "References" is no proof, since a table or a real subsection may have it.
    """
    label = REFERENCES.fullmatch(lines[index].strip())
    if label and label["rest"]:
        entries = re.split(r"(?<=.)(?=\[\d+\][^(])", label["rest"])
        return index + 1 if all(_names_source(entry, titles) for entry in entries) else index
    if not label and not _entry(lines[index])["mark"]:
        return index
    entries, end = _entries(lines, _after_heading(lines, index) if label else index, verbatim)
    if not entries or not all(_is_entry(entry, titles) for entry in entries):
        return index
    named = [_names_source(entry, titles) for entry in entries]
    if not label:
        is_list = all(named) or (any(named) and end == len(lines))
    elif all(_entry(entry)["mark"] for entry in entries):
        is_list = any(named) or not label["loose"] or end == len(lines)
    else:
        # Steps and notes are numbered too. They stay, to be checked like any other sentence.
        words = [_entry(entry)["words"] for entry in entries]
        are_notes = all(map(_PLAIN_SENTENCE.fullmatch, words)) or any(map(_has_amount, words))
        are_works = any(named) or not are_notes
        is_list = all(named) or (not label["loose"] and end == len(lines) and are_works)
    return end if is_list else index


def _has_amount(words: str) -> bool:
    """Tell whether the words state a share or a sum of money, as a reference seldom does."""
    return any(figure.kind == "%" or is_currency(figure.kind) for figure in find_figures(words))


def _entries(lines: list[str], start: int, verbatim: Collection[int]) -> tuple[list[str], int]:
    """Return the items or numbered lines from `start` on, and the index of the line after them."""
    entries: list[str] = []
    for index in range(start, len(lines)):
        line = lines[index]
        if not line.strip():
            continue
        if index in verbatim:
            return entries, index
        if _entry(line)["words"] != line.lstrip():
            entries.append(line)
        elif entries and (line.startswith(("  ", "\t")) or URL.fullmatch(line.strip())):
            entries[-1] += f" {line.strip()}"
        else:
            return entries, index
    return entries, len(lines)


def _entry(line: str) -> re.Match[str]:
    found = _ENTRY.match(line)
    assert found  # Each of its parts is optional.
    return found


def _is_entry(line: str, titles: Collection[str]) -> bool:
    """Tell whether the line names a source or only begins with a number, and cites nothing."""
    found = _entry(line)
    if _words(found["words"]) in titles:
        return True
    cites = _CITATION.search(re.sub(r"\[(?:19|20)\d\d(?:-\d\d-\d\d)?\]", "", found["words"]))
    if cites or not any(map(str.isalpha, re.sub(r"^\([^()]*\)", "", found["words"]))):
        return False
    if found["mark"]:
        return not _GOES_ON_AS_SENTENCE.match(found["words"])
    return bool(found["counted"]) or _words(URL.sub("", found["words"])) in {"", *titles}


def _names_source(line: str, titles: Collection[str]) -> bool:
    """Tell whether the line is an entry that is a source's title, or that ends in an address."""
    words = _entry(line)["words"].rstrip(" .)>")
    is_located = any(found.end() == len(words) for found in URL.finditer(words))
    return _is_entry(line, titles) and (is_located or _words(words) in titles)


def _words(heading: str) -> str:
    return re.sub(rf"^[#*_ ]*{_NUMBERING}|[\W_]", "", heading.casefold())
