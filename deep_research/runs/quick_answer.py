"""Answers a question that has no report yet. The answer becomes a report of one section."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from deep_research.core.records import Report, Run, Step
from deep_research.core.requests import QuickAnswerRequest
from deep_research.messages import Message
from deep_research.research import budget
from deep_research.research.gathering.privacy import is_public
from deep_research.research.writing.answers import write_answer
from deep_research.research.writing.sections import WrittenText
from deep_research.runs.check_step import check_step
from deep_research.runs.editor_step import Edits
from deep_research.runs.gather_step import gather_step
from deep_research.runs.generate import first_version
from deep_research.runs.naming_step import name_files
from deep_research.runs.run_kind import URGENT, Checkpoint, DeadEnd, RunKind, done, new_step
from deep_research.runs.work import Work
from deep_research.runs.write_step import or_nothing_found, quote_evidence, with_text
from deep_research.store import ReportTransaction


class QuickAnswer(RunKind):
    """The report's topic is the question. It has no planner, storyline or editor."""

    request_type = QuickAnswerRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        [section] = report.sections
        if not done(report, run, "gather"):
            yield new_step(report, run, "gather", section.id, URGENT)
        elif section.text is None:
            yield new_step(report, run, "write", section.id, URGENT)
        elif section.awaits_check:
            yield new_step(report, run, "check", section.id, URGENT)
        else:
            yield new_step(report, run, "assemble", priority=URGENT)

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        return {"allowance": budget.to_change(report, run, step)}

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind == "gather":
            return _gather(work)
        if work.step.kind == "write":
            written = or_nothing_found(work, lambda: _write(work))
            answered = with_text(work, work.section, written, work.section)
            return lambda transaction: transaction.save_section(answered)
        if work.step.kind == "check":
            return check_step(work)
        return first_version(work, Edits(), name_files(work))

    def dead_end(self, report: Report, run: Run) -> DeadEnd | None:
        if done(report, run, "gather") and not report.sections[0].evidence:
            return DeadEnd.of(report.steps_of(run), Message("nothing_found_to_answer"))
        return None


def _gather(work: Work) -> Checkpoint:
    """Research the section under the question's name, since its own heading is no search term."""
    section = work.section
    save = gather_step(work, replace(section, title=work.report.title))

    def checkpoint(transaction: ReportTransaction) -> None:
        save(transaction)
        gathered = transaction.report.section(section.id)
        transaction.save_section(replace(gathered, title=section.title))

    return checkpoint


def _write(work: Work) -> WrittenText:
    if work.offline:
        return quote_evidence(work)
    evidence = [work.passages[number] for number in work.section.evidence]
    results = [passage for passage in evidence if passage.result]
    pages = [passage for passage in evidence if is_public(work.report, passage)]
    files = [p for p in evidence if not p.result and not is_public(work.report, p)]
    # They take turns, so that each has its share if not all the evidence fits.
    found = list(filter(None, chain(*zip_longest(results, files, pages))))
    return write_answer(work.writer, work.section, found, sections=(), cited=(), talk=())
