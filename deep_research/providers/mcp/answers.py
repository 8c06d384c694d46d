"""Finds the documents in a tool's answer, whether that is structured, JSON in text or prose."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

TEXT_FIELDS = ("text", "content", "snippet")
RANKING_FIELD = re.compile(r"_?(?:(?:relevance|similarity)(?:_?score)?|score|distance)", re.I)
PROSE = 80
"""A value of more characters than this is a document's text, and no field of a record."""


@dataclass(frozen=True)
class Item:
    """An item is one document of an answer. Any of its fields may be empty."""

    id: str | int = ""
    title: str = ""
    link: str = ""
    text: str = ""


def value_of(result: Mapping[str, Any]) -> Any:
    """Return what a tool's result says, without the wrappings that servers put around it."""
    return _unwrapped(result.get("structuredContent") or result.get("content") or [])


def items_in(value: Any, id_field: str) -> list[Item]:
    """Return the results that a search's answer lists. Any other answer is a single item."""
    listed = _results_in(value, id_field) if isinstance(value, dict) else value
    if not isinstance(listed, list):
        listed = [listed] if listed else []
    items = [item_of(_without_ranking(entry), id_field) for entry in listed]
    return [item for item in items if item.id != "" or item.text]


def item_of(value: Any, id_field: str) -> Item:
    if not isinstance(value, dict):
        return Item(text="\n\n".join(_lines(value)))
    text = next((value[f] for f in TEXT_FIELDS if isinstance(value.get(f), str)), None)
    link, key = str(value.get("url") or ""), value.get(id_field)
    return Item(
        id=key if isinstance(key, str | int) else link,
        title=str(value.get("title") or value.get("name") or ""),
        link=link if link.lower().startswith(("http://", "https://")) else "",
        text="\n\n".join(_lines(value)) if text is None else text,
    )


def _without_ranking(hit: Any) -> Any:
    """Leave out how well a hit matched, which is no fact and differs with every query.

    A record's own `score` of 95, or its `distance` of 12.5, is kept.
    """
    if not isinstance(hit, dict):
        return hit
    has_prose = any(isinstance(value, str) and len(value) > PROSE for value in hit.values())

    def is_ranking(name: str, value: Any) -> bool:
        if not isinstance(value, float) or not RANKING_FIELD.fullmatch(name):
            return False
        return abs(value) <= 1 or name.startswith("_") or (has_prose and name != "distance")

    return {
        name: _without_ranking(value) for name, value in hit.items() if not is_ranking(name, value)
    }


def _results_in(answer: dict[str, Any], id_field: str) -> Any:
    if "results" in answer:
        return answer["results"]
    if id_field in answer or any(isinstance(answer.get(name), str) for name in TEXT_FIELDS):
        return answer
    lists = [value for value in answer.values() if isinstance(value, list)]
    if lists and not any(lists):
        return []
    records = [entries for entries in lists if entries and isinstance(entries[0], dict)]
    identified = [entries for entries in records if id_field in entries[0]]
    return (identified or records)[0] if identified or len(records) == 1 else answer


def _unwrapped(value: Any) -> Any:
    match value:
        case str():
            try:
                parsed = json.loads(value)
            except ValueError:
                return value
            return _unwrapped(parsed) if isinstance(parsed, dict | list) else value
        case {"result": inner} | {"content": inner} if len(value) == 1:
            return _unwrapped(inner)
        case [{"type": "text" | "resource" | "image" | "audio"}, *_] if all(map(_is_part, value)):
            held = (part.get("resource", part) for part in value)
            texts = (part.get("text") for part in held if isinstance(part, dict))
            parts = [_unwrapped(text) for text in texts if text]
            if all(isinstance(part, str) for part in parts):
                return "\n\n".join(parts)
            return parts if parts[1:] else parts[0]
    return value


def _is_part(value: Any) -> bool:
    """Tell a part of MCP's content from a search result that happens to have a `type`."""
    return isinstance(value, dict) and "type" in value and not {"id", "title"} & value.keys()


def _lines(value: Any, label: str = "") -> Iterator[str]:
    """Write data as lines of text, each value after the name of its field."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _lines(inner, f"{name}: ")
    elif isinstance(value, list):
        for inner in value:
            yield from _lines(inner, label)
    elif value not in (None, ""):
        yield f"{label}{value}"
