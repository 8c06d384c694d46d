"""Reads JSON from replies, as loosely as real models write it."""

import re
from typing import Any

import json_repair

from deep_research.errors import ResearchError
from deep_research.evidence.text import one_line
from deep_research.messages import Message
from deep_research.providers.interfaces import Reply

# Where a model does not double a formula's backslashes, `\times` would become a tab and "imes".
_BETWEEN_DOLLARS = re.compile(r'\$[^$"]{1,2000}\$')
_LIKE_AN_ESCAPE = re.compile(r"(?<!\\)\\(?=[bfrt][a-z]|n(?:u|e|eq|abla)\b)")


class UnusableReplyError(ResearchError):
    """The message says what was wrong with the reply."""


def json_in(reply: Reply, key: str, *or_keys: str) -> dict[str, Any]:
    """Return the reply's JSON object that has one of the keys, wherever in the text it stands."""
    if reply.cut:
        raise UnusableReplyError(Message("reply_json_cut"))
    if not reply.text.strip():
        raise UnusableReplyError(Message("reply_empty"))
    # LaTeX such as \upcite is no valid escape, and \u is the one a lenient parser trips over.
    text = re.sub(r"(?<!\\)\\u(?![0-9a-fA-F]{4})", r"\\\\u", reply.text)
    text = _BETWEEN_DOLLARS.sub(lambda found: _LIKE_AN_ESCAPE.sub(r"\\\\", found[0]), text)
    try:
        found = json_repair.loads(text)
    except (ValueError, RecursionError):
        found = None
    for value in reversed(found) if isinstance(found, list) else [found]:
        if isinstance(value, dict) and not _unwrapped(value).keys().isdisjoint((key, *or_keys)):
            return _unwrapped(value)
    if isinstance(found, list) and found and text.lstrip("`json \n").startswith("["):
        return {key: found}
    raise UnusableReplyError(Message("reply_not_json", key=key))


def _unwrapped(answer: dict[str, Any]) -> dict[str, Any]:
    """Small models fill in the schema's "properties". One that still has a "type" is no answer."""
    if not isinstance(fields := answer.get("properties"), dict):
        return answer
    return {k: v for k, v in fields.items() if not (isinstance(v, dict) and "type" in v)} | answer


def lines_in(value: object, most: int, length: int) -> list[str]:
    """Return the distinct, non-empty strings of a JSON list, each on one line.

    An object in the list stands for its "query", or else for its first string.
    """
    items = map(_first_string, value) if isinstance(value, list) else [value]
    lines = (one_line(item)[:length] for item in items if isinstance(item, str))
    return list(dict.fromkeys(filter(None, lines)))[:most]


def _first_string(item: object) -> object:
    if not isinstance(item, dict):
        return item
    return next((v for v in (item.get("query"), *item.values()) if isinstance(v, str)), None)


def numbers_in(value: object) -> list[int]:
    """Return the whole numbers of a JSON list, which may be written as "§3" or "3-5"."""
    found = re.findall(r"(\d{1,6})(?: ?[-–] ?§?(\d{1,6}))?", str(value or ""))
    spans = (range(int(a), min(int(b or a), int(a) + 20) + 1) for a, b in found)
    return list(dict.fromkeys(number for span in spans for number in span))


def by_id(reply: Reply, key: str) -> dict[int, dict[str, Any]]:
    """Return the items in the list under `key`, by their `id`."""
    items = json_in(reply, key)[key]
    if not isinstance(items, list):
        raise UnusableReplyError(Message("reply_not_a_list", key=key))
    return {
        int(item["id"]): item
        for item in items
        if isinstance(item, dict) and re.fullmatch(r"[0-9]{1,6}", str(item.get("id")))
    }
