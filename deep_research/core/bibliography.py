"""What a version of a report knows about its references, beyond what their passages say."""

from collections.abc import Mapping
from typing import Literal, TypedDict, get_args

WorkKind = Literal[
    "report",
    "book",
    "article",
    "standard",
    "law",
    "dataset",
    "preprint",
    "thesis",
    "webpage",
    "other",
]
WORK_KINDS: tuple[WorkKind, ...] = get_args(WorkKind)


class Description(TypedDict, total=False):
    """A description names a work. A missing field is not known, and an empty one has no value."""

    title: str
    """A standard's title begins with its number."""
    authors: list[str]
    """Only a name in the form `Family, Given` is taken for a person's, and shortened."""
    date: str
    """This is YYYY, YYYY-MM or YYYY-MM-DD."""
    publisher: str
    """An article's publisher is its journal."""
    kind: WorkKind


class Reference(TypedDict, total=False):
    found: Description
    """The model read this on the document's first page, and code confirmed its words."""
    source_id: str
    """The model was shown this reading of the document."""
    corrected: Description
    """The user gave this, and it overrules the rest."""


Bibliography = dict[str, Reference]
"""The keys are those that `export.sources.reference_of` gives."""


def description_of(bibliography: Bibliography, key: str) -> Description:
    reference = bibliography.get(key, {})
    return reference.get("found", {}) | reference.get("corrected", {})


def merged(bibliography: Bibliography, newer: Bibliography) -> Bibliography:
    return bibliography | {key: bibliography.get(key, {}) | own for key, own in newer.items()}


def corrected(bibliography: Bibliography, corrections: Mapping[str, Description]) -> Bibliography:
    """Add the user's corrections to any earlier ones."""
    newer = {
        key: Reference(corrected=bibliography.get(key, {}).get("corrected", {}) | correction)
        for key, correction in corrections.items()
    }
    return merged(bibliography, newer)
