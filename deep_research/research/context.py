"""What a step's research is given besides its providers: the report, a journal and a way to warn."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from deep_research.core.records import Report, Usage
from deep_research.errors import StorageError, TransientError
from deep_research.evidence import Document
from deep_research.messages import Message

if TYPE_CHECKING:
    from deep_research.research.pictures import PictureReader

RETRIES = 2
LONGEST_WAIT = 15


class StoppedError(Exception):
    """The step must stop: its run or its worker is stopping, or another claim replaced it."""


class Journal(Protocol):
    """Remembers every outside answer, so that a rerun step pays for none of them again.

    Replay works only if the rerun asks the same things: order results by query and rank, never by
    arrival, and take nothing from the clock.
    """

    def get(self, key: str) -> Any:
        """Return what was saved under the key, or None."""

    def put(self, key: str, value: object, usage: Usage | None = None) -> None:
        """Save a JSON value, and count what it cost."""

    def find_sources(self, addresses: Collection[str]) -> dict[str, str]:
        """Return the ids of the report's sources at any of the addresses."""

    def keep_sources(
        self, documents: Mapping[str, Document], again: bool = False
    ) -> dict[str, str]:
        """Give the report the documents, by address. Where it has one already, that one stays.

        One that was read `again` is found there from now on, and is a new source if it has changed.
        """

    def note_intranet_pages(self, pages: Collection[str]) -> None:
        """Add to the report's `intranet_pages` for good."""

    def source(self, source_id: str) -> Document:
        """Load a source that was found or kept."""

    def before_call(self) -> None:
        """Raise StoppedError if the step must not start another outside call."""

    def show_queries(self, queries: Sequence[str]) -> None:
        """Let those who watch the report see what is being searched for."""

    def show_questions(self, questions: Sequence[str]) -> None:
        """Let those who watch the report see which questions are still open."""


@dataclass
class Context:
    report: Report
    journal: Journal
    allowance: int | None = None
    """The step may still spend this many tokens, if the report has a budget."""
    failures: int = 0
    """This many attempts at the step in a row have ended in a passing fault."""
    warnings: list[Message] = field(default_factory=list)
    files_kept: dict[str, str] = field(default_factory=dict)
    """These are the ids of the files that the step has stored as sources, by address."""
    pictures: "PictureReader | None" = None

    def warn(self, message: Message) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def gives_up_on(self, error: TransientError, retries: int = RETRIES) -> bool:
        """Tell whether to go on without a call that is worth a short wait, but not the report.

        The caller must journal that it did, or a rerun could decide otherwise and pay again.
        """
        if isinstance(error, StorageError):
            return False
        return self.failures >= retries or error.retry_after > LONGEST_WAIT
