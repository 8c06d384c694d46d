"""Defines messages: every error, warning and label is an id with values, worded only when shown.

The catalogue is the TOML files beside this one, with one subject in each. Ids are stored in rows,
so a released id keeps its meaning and the names of its values.
"""

import re
import threading
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

Value: TypeAlias = "str | int | float | datetime | Message | tuple[Value, ...]"
"""A tuple of messages is worded as sentences in a row, and any other as a list."""
VERBATIM = "verbatim"


@dataclass(frozen=True, init=False)
class Message:
    id: str
    values: Mapping[str, Value] = field(hash=False)

    def __init__(self, id: str, /, **values: Value) -> None:
        object.__setattr__(self, "id", id)
        object.__setattr__(self, "values", values)

    def __str__(self) -> str:
        return self.worded("en")

    def worded(self, language: str) -> str:
        """Word the message in Chinese for a `zh` code, in that code's script, or else in English."""
        language = wording_for(language)
        values = {name: _worded(value, language) for name, value in self.values.items()}
        if self.id not in catalogue():  # A newer installation shares the database.
            return f"{self.id}: {values}"
        wording = catalogue()[self.id][language[:2]]
        if language == "zh-TW":  # The values go in afterwards, since a name must stay as it is.
            wording = _to_traditional()(wording)
        return wording.format_map(values)

    def scrubbed(self, scrub: Callable[[str], str]) -> "Message":
        """Return a copy in which every text among the values has been passed through `scrub`."""
        return Message(self.id, **{n: _scrubbed(value, scrub) for n, value in self.values.items()})

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "values": {n: _to_json(value) for n, value in self.values.items()}}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Message":
        return Message(saved["id"], **{n: _from_json(v) for n, v in saved["values"].items()})


def verbatim(text: str) -> Message:
    """Return a message for words that are not ours to translate."""
    return Message(VERBATIM, text=text)


def wording_for(language: str) -> str:
    """Return whichever of `en`, `zh` and `zh-TW` serves a language code or a locale."""
    if not language.lower().startswith("zh"):
        return "en"
    return "zh-TW" if re.match(r"zh[-_](hant|tw|hk|mo)", language, re.IGNORECASE) else "zh"


@cache
def _to_traditional() -> Callable[[str], str]:
    from opencc import OpenCC

    return cache(OpenCC("s2twp").convert)


_LOADING = threading.Lock()


def catalogue() -> dict[str, dict[str, str]]:
    """Return each id's wording in each language, with values written as for `str.format`."""
    # Dozens of threads may want their first message at once, and `cache` would let each load it.
    with _LOADING:
        return _loaded_catalogue()


@cache
def _loaded_catalogue() -> dict[str, dict[str, str]]:
    files = sorted(Path(__file__).parent.glob("*.toml"))
    entries = {k: v for file in files for k, v in tomllib.loads(file.read_text("utf-8")).items()}
    return entries | {VERBATIM: {"en": "{text}", "zh": "{text}"}}


def _worded(value: Value, language: str) -> str | int | float | datetime:
    if isinstance(value, Message):
        return value.worded(language)
    if not isinstance(value, tuple):
        return value
    if all(isinstance(item, Message) for item in value):
        between = " " if language == "en" else ""
    else:
        between = ", " if language == "en" else "、"
    return between.join(str(_worded(item, language)) for item in value)


def _scrubbed(value: Value, scrub: Callable[[str], str]) -> Value:
    if isinstance(value, Message):
        return value.scrubbed(scrub)
    if isinstance(value, tuple):
        return tuple(_scrubbed(item, scrub) for item in value)
    return scrub(value) if isinstance(value, str) else value


def _to_json(value: Value) -> Any:
    if isinstance(value, Message):
        return value.to_json()
    if isinstance(value, datetime):
        return {"time": value.isoformat()}
    return [_to_json(item) for item in value] if isinstance(value, tuple) else value


def _from_json(saved: Any) -> Value:
    if isinstance(saved, dict) and "time" in saved:
        return datetime.fromisoformat(saved["time"])
    if isinstance(saved, dict):
        return Message.from_json(saved)
    return tuple(map(_from_json, saved)) if isinstance(saved, list | tuple) else saved
