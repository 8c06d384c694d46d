"""Tells which place, such as a `.env` file, the user must edit to change a variable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from deep_research.messages import Message


@dataclass(frozen=True)
class SettingOrigin:
    name: Message
    values: Mapping[str, str] = field(repr=False)


def place_of(variable: str, places: Sequence[SettingOrigin]) -> Message:
    """Return the first place that names the variable, as that one counts, or else the last.

    If a blank value there hides a place below it, the message names both.
    """
    first, *below = [place for place in places[:-1] if variable in place.values] + [places[-1]]
    if below and not first.values[variable].strip():
        hidden = next((p for p in below if p.values.get(variable, "").strip()), below[0])
        return Message("place_hiding", place=first.name, hidden=hidden.name)
    return first.name


def listed(places: Mapping[str, Message]) -> Message:
    """Name the one place of all these variables, or else each variable with its own place."""
    if len(set(places.values())) == 1:
        return next(iter(places.values()))
    each = [Message("place_for", place=place, variable=name) for name, place in places.items()]
    together = each.pop()
    for place in reversed(each):
        together = Message("place_and", first=place, rest=together)
    return together
