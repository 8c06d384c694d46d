"""The typed values that cross module boundaries."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, TypedDict, TypeVar

from deep_research.core.bibliography import Bibliography
from deep_research.core.depth import (
    DEPTHS,
    TOKENS_PER_WORD,
    Effort,
    units_per_word,
)
from deep_research.core.findings import Findings
from deep_research.core.options import Depth, Options, combine
from deep_research.core.requests import AskRequest, QuickAnswerRequest, Request
from deep_research.core.tables import QueryResult
from deep_research.messages import Message


class Status(StrEnum):
    PLANNING = "planning"
    DRAFT = "draft"
    CONFIRMED = "confirmed"
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (Status.PLANNING, Status.QUEUED, Status.RUNNING)
"""In these states a report is waiting for a worker."""

RunState = Literal["active", "stopped", "done", "dropped"]
"""A stopped run can go on from what it saved, until another run begins and it is dropped."""
StepKind = str
StepState = Literal["ready", "running", "done", "failed"]
ClaimVerdict = Literal["supported", "unsupported", "unchecked", "analysis"]
"""Analysis is reasoning, advice or a gap, with no new fact."""
Quote = tuple[int, int, int]
"""A quote is a passage's id, and where a sentence or row starts and ends in its text."""
SomeRequest = TypeVar("SomeRequest", bound=Request)
SomeFindings = TypeVar("SomeFindings", bound=Findings)
REPORT_SCHEME = "report://"
_PENDING = Message("claim_pending")


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    model_calls: int = 0
    searches: int = 0
    cost_usd: float | None = 0.0
    """The cost is estimated from list prices. It is None once any call had no known price."""

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        mine, theirs = self.cost_usd, other.cost_usd
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.model_calls + other.model_calls,
            self.searches + other.searches,
            None if mine is None or theirs is None else mine + theirs,
        )


class Paper(TypedDict):
    """This holds what a scholarly index says of a source. What is unknown is empty."""

    authors: list[list[str]]
    """Each author has a family name and given names. A group, or an unsplit name, has only one."""
    year: str
    doi: str
    journal: str
    volume: str
    issue: str
    pages: str


@dataclass
class Pace:
    """A pace gives the seconds until an engine's next request may start, and until its rest ends."""

    wait: float = 0
    rest: float = 0

    def after(self, seconds: float) -> "Pace":
        passed = max(seconds, 0)  # A clock may have been set back.
        return Pace(max(self.wait - passed, 0), max(self.rest - passed, 0))


@dataclass(frozen=True)
class SavedPassage:
    """A saved passage is kept as evidence. Its id is unique within the report."""

    id: int
    url: str
    title: str
    text: str
    date: str = ""
    site: str = ""
    heading: str = ""
    """The passage stands under this heading in its source."""
    source_id: str | None = None
    """This is None if the report has no stored copy of the passage's source."""
    page: int | None = None
    """The passage starts on this page, slide or sheet."""
    page_kind: Literal["page", "slide", "sheet"] = "page"
    sheet: str = ""
    cited_as: str = ""
    """A checked draft calls the source this. If there is no `text`, the source could not be read."""
    rows: str = field(default="", compare=False)
    """A piece of a table says which rows it has, as in "31-60 of 140"."""
    sheet_rows: str = field(default="", compare=False, kw_only=True)
    """These are the numbers that its rows have on their sheet, as in "34,35,37"."""
    source_title: str = field(default="", compare=False)
    """A file's `title` is its name, and this is what it calls itself. The source's row holds it."""
    paper: Paper | None = field(default=None, compare=False)
    """The source's row holds this too."""
    result: QueryResult | None = field(default=None, compare=False)
    """A passage that a query gave has this. Its text is then not to be found in its source."""
    picture: str = field(default="", compare=False)
    """The passage was read from the picture with this key."""


@dataclass(frozen=True)
class Claim:
    """A claim is a sentence, list item or table row, as plain text, with the result of its check."""

    sentence: str
    passage_ids: tuple[int, ...]
    verdict: ClaimVerdict
    reason: Message | None = None
    """This says why it is unsupported or unchecked."""
    quotes: tuple[Quote, ...] = ()
    """The checker pointed to these parts of the passages."""
    working: tuple[str, ...] = ()
    """This shows how each figure that no passage states was arrived at."""
    calculated: bool = False
    conflict: str = ""
    """If the passages disagree about the claim, the checker says how."""
    only_code_objects: bool = False
    """An unsupported claim that no model has rejected may well be true."""

    @staticmethod
    def pending(sentence: str, passage_ids: tuple[int, ...]) -> "Claim":
        return Claim(sentence, passage_ids, "unchecked", _PENDING)

    @property
    def is_pending(self) -> bool:
        return self.reason == _PENDING

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"reason": self.reason and self.reason.to_json()}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Claim":
        values = {name: _with_tuples(value) for name, value in saved.items()}
        values["reason"] = saved.get("reason") and Message.from_json(saved["reason"])
        return Claim(**values)


@dataclass(frozen=True)
class Section:
    """This is a section as one run left it. Once a version holds it, it never changes."""

    id: int
    title: str
    description: str = ""
    research: bool = True
    text: str | None = None
    """The text is Markdown with citation marks (see `prose.marks`), or None until it is written."""
    claims: tuple[Claim, ...] = ()
    evidence: tuple[int, ...] = ()
    """These are the ids of the passages that were gathered for it."""
    run_id: int = 0
    """This run wrote it. The sections of the outline and of the first version have 0."""
    by_user: bool = False
    """A person typed some of its text, which only a revision that they ask for may alter."""
    steps: tuple[str, ...] = ()
    """Its evidence and text came from the steps with these ids, so their warnings hold."""
    gaps: tuple[str, ...] = ()
    """Its research left these questions open."""
    suggestion: str = ""
    """Its evidence calls for a section with this title, which the outline lacked."""
    public_brief: str | None = None
    """If private text shaped the title and description, web research is told this in their place.

    With an empty brief, it is told only the topic.
    """

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"claims": [claim.to_json() for claim in self.claims]}

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Section":
        values = {name: _with_tuples(value) for name, value in saved.items()}
        values["claims"] = tuple(map(Claim.from_json, saved["claims"]))
        return Section(**values)

    def with_cited_as_evidence(self) -> "Section":
        """Add what a researched section cites to its evidence, which a revision is written from."""
        cited = [number for claim in self.claims for number in claim.passage_ids]
        evidence = tuple(dict.fromkeys([*self.evidence, *cited]))
        return replace(self, evidence=evidence) if self.research else self

    @property
    def awaits_check(self) -> bool:
        return any(claim.is_pending for claim in self.claims)


@dataclass(frozen=True)
class Outline:
    title: str
    sections: tuple[Section, ...]
    questions: tuple[str, ...] = ()
    language: str | None = None
    """The planner named the language with this code, if it was asked to."""
    reader: str = ""


@dataclass(frozen=True)
class Step:
    """A step is one unit of background work. A queue message carries its id and nothing else."""

    id: str
    report_id: str
    run_id: int
    kind: StepKind
    section_id: int = 0
    """This is 0 for a step that concerns the whole report."""
    priority: int = 0
    state: StepState = "ready"
    owner: str | None = None
    token: str | None = None
    attempt: int = 0
    failures: int = 0
    crashes: int = 0
    due: float = 0
    delay: float = 0
    """The wait that ends at `due` is this long, and no change of the clock may stretch it."""
    error: Message | None = None
    started_at: float | None = None
    """Each pause moves this on, so that the time up to `finished_at` is time at work."""
    finished_at: float | None = None
    """A worker's latest claim on the step ended at this time."""
    inputs: dict[str, Any] | None = None
    """These are fixed at the first claim, so that a rerun asks what the first attempt asked."""
    tokens: int = 0
    queries: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    """The step's research has yet to answer these."""
    warnings: tuple[Message, ...] = ()

    @property
    def seconds(self) -> float:
        """Return the time that the step was at work, in the attempts that have ended."""
        return self.finished_at - self.started_at if self.finished_at and self.started_at else 0


@dataclass(frozen=True)
class Run:
    """A run is one thing that was asked of a report."""

    id: int
    """Runs count from 1 within the report."""
    request: Request
    state: RunState = "active"
    error: Message | None = None
    created_at: float = 0
    usage: Usage = Usage()
    sections: tuple[Section, ...] = ()
    """The run's working copies, which no reader sees until they become part of a version.

    They are not loaded once the run is done or dropped, unless they hold a question's answer.
    """
    findings: Findings = field(default_factory=Findings)

    @property
    def kind(self) -> str:
        return self.request.kind

    def request_as(self, request_type: type[SomeRequest]) -> SomeRequest:
        """Return the request, for a caller that knows which kind of run this is."""
        assert isinstance(self.request, request_type)
        return self.request

    def findings_as(self, findings_type: type[SomeFindings]) -> SomeFindings:
        """Return the findings, for a caller that knows which kind of run this is."""
        assert isinstance(self.findings, findings_type)
        return self.findings

    @property
    def is_question(self) -> bool:
        return isinstance(self.request, AskRequest)


@dataclass(frozen=True)
class Version:
    number: int
    run_id: int
    created_at: float
    title: str
    date: str
    sections: tuple[tuple[int, int], ...]
    """Each section is given by its `id` and `run_id`, in order."""
    bibliography: Bibliography = field(default_factory=dict)


@dataclass(frozen=True)
class Worker:
    """A worker is a consumer process. This is how it last described itself."""

    id: str
    host: str
    pid: int
    started: bool
    """A frontend started it. One that a person launched is never replaced."""
    fingerprint: str
    beat: int = 0
    seen_at: float = 0
    key_refused: bool = False
    retired: bool = False


@dataclass(frozen=True)
class Report:
    id: str
    topic: str
    title: str
    language: str
    date: str
    """Every prompt gives this as today's date, so that a rerun tomorrow asks the same."""
    status: Status = Status.DRAFT
    depth: Depth = "standard"
    options: dict[str, Any] = field(default_factory=dict)
    """The caller chose these."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """The frontend's settings chose these. Unlike `options`, resuming brings them up to date."""
    token_budget: int | None = None
    sources: tuple[str, ...] = ()
    """These addresses must be read, beside any search. One like report://ID lends its sources."""
    borrows_private: bool = False
    """An earlier report has lent it a private source."""
    intranet_pages: tuple[str, ...] = ()
    """These pages, named by `page_identity`, are as private as the user's files."""
    instructions: str = ""
    """The instructions give the audience, tone and form."""
    reader: str = ""
    """The report is addressed to this reader, whom the user named. Every version has the same."""
    words: int | None = None
    """This is the whole length. It is in characters for a language that counts those."""
    questions: tuple[str, ...] = ()
    error: Message | None = None
    created_at: float = 0
    version: int = 0
    """This is the latest version's number, or 0 until the report is first completed."""
    sections: tuple[Section, ...] = ()
    """Before the first version, these are the outline with whatever is written so far."""
    bibliography: Bibliography = field(default_factory=dict)
    runs: tuple[Run, ...] = ()
    steps: tuple[Step, ...] = ()

    def section(self, section_id: int) -> Section:
        return next(section for section in self.sections if section.id == section_id)

    def step(self, step_id: str) -> Step | None:
        return next((step for step in self.steps if step.id == step_id), None)

    def run(self, run_id: int) -> Run:
        return self.runs[run_id - 1]

    def steps_of(self, run: Run) -> list[Step]:
        return [step for step in self.steps if step.run_id == run.id]

    @property
    def addresses(self) -> list[str]:
        """Return the web addresses among the `sources`."""
        return [url for url in self.sources if not url.startswith(REPORT_SCHEME)]

    @property
    def lenders(self) -> list[str]:
        """Return the ids of the earlier reports among the `sources`."""
        return [u.removeprefix(REPORT_SCHEME) for u in self.sources if u.startswith(REPORT_SCHEME)]

    @property
    def open_run(self) -> Run | None:
        """Return the run that is at work on the report itself, or that stopped and can go on."""
        found = (run for run in self.runs if run.state in ("active", "stopped"))
        return next((run for run in found if not run.is_question), None)

    @property
    def active_runs(self) -> list[Run]:
        return [run for run in self.runs if run.state == "active"]

    @property
    def asked(self) -> list[Run]:
        """Return the user's questions, oldest first."""
        return [run for run in self.runs if run.is_question]

    @property
    def is_quick_answer(self) -> bool:
        """Tell whether the report began as the answer to a question, with no outline."""
        return bool(self.runs) and isinstance(self.runs[0].request, QuickAnswerRequest)

    @property
    def usage(self) -> Usage:
        return sum((run.usage for run in self.runs), Usage())

    @property
    def chosen(self) -> Options:
        effort = self.effort
        reply = max(Options().max_tokens, effort.words * (TOKENS_PER_WORD + 1))
        usual = {"number_of_queries": effort.queries, "max_tokens": reply}
        return combine(usual, self.defaults, self.options)

    @property
    def effort(self) -> Effort:
        effort = DEPTHS[self.depth]
        if not self.words or not self.sections:
            return effort
        words = self.words / units_per_word(self.language)
        return effort.of_length(words / sum(1 if s.research else 0.5 for s in self.sections))


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
