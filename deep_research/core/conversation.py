"""A conversation with a model, which grows only at its end so that a provider can cache its start."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Turn(NamedTuple):
    request: str
    reply: str


@dataclass(frozen=True)
class Conversation:
    """The author's conversation, which one step of a run hands on to the next."""

    turns: tuple[Turn, ...] = ()
    passage_ids: tuple[int, ...] = ()
    """The passages that it has shown. The model knows each by its place here, counting from 1."""
    section_ids: tuple[int, ...] = ()
    """The sections whose text it holds."""
    refused: tuple[str, ...] = ()
    """The URLs of the sources that the provider's moderation would not look at."""

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Conversation":
        return Conversation(
            tuple(Turn(*turn) for turn in saved["turns"]),
            tuple(saved["passage_ids"]),
            tuple(saved["section_ids"]),
            tuple(saved["refused"]),
        )
