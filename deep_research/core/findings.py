"""What the steps of a run have learned that belongs to no section."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Findings:
    """Findings are stored as JSON, so a released field keeps its name. Most runs have none."""

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**saved)


@dataclass(frozen=True)
class AuthorFindings(Findings):
    storyline: str = ""
    """The author's answer and plan, without citations. It is empty if no usable one came."""
    lengths: dict[int, int] = field(default_factory=dict)
    """The words that the storyline gives each section, by the section's id."""
    looked_up: list[int] = field(default_factory=list)
    """The ids of the passages that were found for what the author still wanted to know."""
    draft: str = ""
    """A first draft of the whole report, until the author has improved on it."""
    texts: dict[int, str] = field(default_factory=dict)
    """The sections that the author has written in one reply, as it wrote them, by their ids."""
    shown: list[int] = field(default_factory=list)
    """The ids of the passages that the draft or the texts cite by their places here, counting from 1."""

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        lengths, texts = by_id(saved.get("lengths", {})), by_id(saved.get("texts", {}))
        return cls(**{**saved, "lengths": lengths, "texts": texts})


@dataclass(frozen=True)
class RefreshFindings(Findings):
    read: dict[str, str] = field(default_factory=dict)
    """The id of the source that is now at each URL."""
    altered: list[str] = field(default_factory=list)
    """The ids of those sources that say something which the report had not read."""
    gone: dict[str, str] = field(default_factory=dict)
    """The title of each cited source that no longer exists, by URL."""
    gone_uncited: list[str] = field(default_factory=list)
    """The URLs of the other sources that no longer exist."""
    unreachable: list[str] = field(default_factory=list)
    """The cited URLs that could not be read this time."""
    whole: dict[str, str] = field(default_factory=dict)
    """The id of the last whole reading of each URL where only a teaser is left."""
    moves: dict[int, list[int]] = field(default_factory=dict)
    """For each passage that is gone or altered, the passages that now stand in its place."""
    shaken: list[int] = field(default_factory=list)
    """The ids of the sections whose citations had to move."""
    news: dict[int, list[int]] = field(default_factory=dict)
    """The new passages that were found for each section, by the section's id."""
    confirmed: list[str] = field(default_factory=list)
    """The keys of the claims that cite an older reading, and whose verdict holds for today's."""
    changed: bool | None = None
    """Whether the refresh added a version. It is None until the refresh ends."""

    @property
    def overruled(self) -> dict[str, str | None]:
        """The id of the reading that counts in place of the last, which is empty for a gone source.

        It is None for a teaser of a page whose whole text the first release did not keep.
        """
        whole = {url: source_id or None for url, source_id in self.whole.items()}
        return whole | dict.fromkeys([*self.gone, *self.gone_uncited], "")

    @property
    def lost(self) -> set[int]:
        """The ids of the passages that are gone or altered."""
        return {old for old, new in self.moves.items() if old not in new}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        moves, news = by_id(saved.get("moves", {})), by_id(saved.get("news", {}))
        return cls(**{**saved, "moves": moves, "news": news})


def by_id(saved: Any) -> dict[int, Any]:
    """Restore keys that JSON turned into strings. A list of pairs is accepted too."""
    return {int(key): value for key, value in dict(saved).items()}
