"""Describes what the research has done so far: its queries, its sources, and when each step ran."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from deep_research.core.findings import AuthorFindings
from deep_research.core.hashing import key_of
from deep_research.core.records import ACTIVE, Report, SavedPassage, Step, StepKind, StepState
from deep_research.export.sources import Source, reference_of
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.stages import is_editors_step


@dataclass(frozen=True)
class StepSpan:
    """A span is a step's time at work, in seconds on a clock that stops while no step runs."""

    kind: StepKind
    """This is the step's kind, or `editor` for an `assemble` step in which the editor works."""
    section_id: int
    state: StepState
    start: float
    end: float
    tokens: int


@dataclass(frozen=True)
class SectionResearch:
    queries: tuple[str, ...]
    sources: tuple[Source, ...]
    """Every source that gave a passage is here, cited or not, and the best comes first."""
    questions: tuple[str, ...]
    """These questions are still open. Once the searching has ended, they are the section's gaps."""


@dataclass(frozen=True)
class Activity:
    spans: tuple[StepSpan, ...]
    findings: dict[int, SectionResearch]
    """The keys are the ids of the sections."""
    storyline: str = ""
    """This is the author's answer and plan, once it has settled them."""

    @property
    def seconds(self) -> float:
        return max((span.end for span in self.spans), default=0)


@dataclass(frozen=True)
class Pulse:
    """A pulse is what a page may ask for every second, since it costs little for any report."""

    state: str
    """This digest changes whenever the report, its runs or its steps do, or its workers go."""
    has_worker: bool
    spans: tuple[StepSpan, ...]


def pulse_of(backend: Backend, report_id: str) -> Pulse:
    """Return the pulse. Like any look at a report, this starts a missing worker."""
    report = backend.store.reports.without_sections(inputs.report_id(report_id))
    has_worker = bool(report.active_runs and backend.workers())
    if report.active_runs and not has_worker:
        backend.resume_unfinished()
    # A worker on a full disk changes no row, and the page must still show the warning.
    is_full = report.status in ACTIVE and bool(backend.settings.space_warning())
    state = key_of(repr(report), has_worker, is_full)
    return Pulse(state, has_worker, _spans(report, time.time() if has_worker else None))


def activity_of(backend: Backend, report: Report) -> Activity:
    passages = backend.passages(report)
    findings = {}
    for section in report.sections:
        steps = [step for step in report.steps if step.section_id == section.id]
        queries = dict.fromkeys(query for step in steps for query in step.queries)
        unfinished = [step for step in steps if step.state in ("ready", "running")]
        questions = tuple(question for step in unfinished for question in step.questions)
        sources = sources_of([passages[number] for number in section.evidence])
        findings[section.id] = SectionResearch(tuple(queries), sources, questions or section.gaps)
    now = time.time() if backend.workers() else None
    storylines = [
        r.findings.storyline for r in report.runs if isinstance(r.findings, AuthorFindings)
    ]
    return Activity(_spans(report, now), findings, "".join(storylines[-1:]))


def sources_of(passages: Sequence[SavedPassage]) -> tuple[Source, ...]:
    """Group passages into sources, numbered in the order in which they first appear."""
    by_url: dict[str, list[SavedPassage]] = {}
    for passage in passages:
        by_url.setdefault(reference_of(passage.url), []).append(passage)
    return tuple(
        Source(number, url, found[0].title, found[0].date, found[0].site, tuple(found))
        for number, (url, found) in enumerate(by_url.items(), 1)
    )


def _spans(report: Report, now: float | None) -> tuple[StepSpan, ...]:
    """Return when each step ran. `now` is None if no worker is alive, which stops the clock.

    Idle time is left out, or an outline that was reviewed overnight would dwarf the work.
    """
    steps = [step for step in report.steps if not report.run(step.run_id).is_question]
    begun: list[tuple[float, Step]] = [(s.started_at, s) for s in steps if s.started_at]
    # An interrupted step has no end, so it ends at the last known moment.
    if now is None or report.status not in ACTIVE:
        now = max((step.finished_at or start for start, step in begun), default=0)
    spans = []
    idle = busy_until = 0.0
    for start, step in sorted(begun, key=lambda pair: pair[0]):
        end = max(start, step.finished_at or now)
        idle += max(0, start - busy_until)
        busy_until = max(busy_until, end)
        kind = "editor" if is_editors_step(report, step) else step.kind
        spans.append(
            StepSpan(kind, step.section_id, step.state, start - idle, end - idle, step.tokens)
        )
    return tuple(spans)
