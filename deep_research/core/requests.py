"""What a user asked of a report: one type for each kind of run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from deep_research.core.bibliography import Description
from deep_research.core.findings import AuthorFindings, Findings, RefreshFindings, by_id
from deep_research.messages import Message


@dataclass(frozen=True)
class Request:
    """A request is stored as JSON, so a released field keeps its name."""

    kind: ClassVar[str]
    """The kind of run, as rows store it."""
    findings_type: ClassVar[type[Findings]] = Findings

    notes: tuple[Message, ...] = field(default=(), kw_only=True)
    """Warnings about the user's input, which are shown once the run is done."""

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"notes": [note.to_json() for note in self.notes]}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        values = {own.name: saved[own.name] for own in fields(cls) if own.name in saved}
        values["notes"] = tuple(map(Message.from_json, saved.get("notes", ())))
        return cls(**values)


@dataclass(frozen=True)
class PlanRequest(Request):
    kind = "plan"

    feedback: str = ""
    name_language: bool = False
    """The report's language is only a guess, so the planner is to name it."""


@dataclass(frozen=True)
class GenerateRequest(Request):
    kind = "generate"
    findings_type = AuthorFindings


@dataclass(frozen=True)
class RewriteRequest(Request):
    """The new report's own row holds its instructions, language and length."""

    kind = "rewrite"
    findings_type = AuthorFindings

    original_id: str
    name_language: bool
    """No language was given, so the planner names any that the instructions ask for."""
    earlier_instructions: str = ""
    """The user gave these for the original. They are not followed, but their figures still hold."""
    overruled: dict[str, str | None] = field(default_factory=dict)
    """The original's refreshes found these sources gone or cut short, as `RefreshFindings` says."""


@dataclass(frozen=True)
class CheckDraftRequest(Request):
    kind = "check"

    text: str
    """The draft as Markdown."""


@dataclass(frozen=True)
class QuickAnswerRequest(Request):
    """The new report's topic is the question."""

    kind = "answer"


@dataclass(frozen=True)
class ReviseRequest(Request):
    kind = "revise"

    section_id: int
    instructions: str = ""
    search_again: bool = False
    addresses: list[str] = field(default_factory=list)
    """The instructions name these web pages, which are to be read."""


@dataclass(frozen=True)
class EditRequest(Request):
    kind = "edit"

    title: str
    """The report's title."""
    order: list[int]
    """The ids of the sections that the report is to have."""
    cites: int
    """The version whose reference numbers the new texts use."""
    texts: dict[int, str] = field(default_factory=dict)
    """The new text of each section that has one, by the section's id."""
    titles: dict[int, str] = field(default_factory=dict)
    """The new title of each section that has one, by the section's id."""
    file: str | None = None
    """The digest of the file that the edits were imported from."""
    numbers: dict[int, int] = field(default_factory=dict)
    """If the user renumbered the references, this gives the number in `cites` for each of theirs."""
    corrections: dict[str, Description] = field(default_factory=dict)
    """The user's corrections to references, by their keys in the bibliography."""

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        keyed = {name: by_id(saved.get(name, {})) for name in ("texts", "titles", "numbers")}
        return super().from_json({**saved, **keyed})


@dataclass(frozen=True)
class AddRequest(Request):
    kind = "add"

    title: str | None
    after: int | None
    """The id of the section that it follows. With 0 it comes first, and with None last."""
    description: str = ""
    research: bool = True
    answer: int | None = None
    """The number of the answer that becomes the section, in place of any research."""


@dataclass(frozen=True)
class RestoreRequest(Request):
    kind = "restore"

    version: int


@dataclass(frozen=True)
class RefreshRequest(Request):
    kind = "refresh"
    findings_type = RefreshFindings

    date: str
    paths: list[str] = field(default_factory=list)
    """The user has added or replaced these files and folders."""
    sources: list[str] = field(default_factory=list)
    """The user has added these addresses."""
    digests: list[str] = field(default_factory=list)
    """These tell the uploads from others of the same names."""


@dataclass(frozen=True)
class AskRequest(Request):
    """A question leaves the report as it is, so it can run beside any other request."""

    kind = "ask"

    question: str
    search: bool
    language: str
    date: str
    version: int
    """The version that was asked about."""


REQUEST_TYPES = {request_type.kind: request_type for request_type in Request.__subclasses__()}
