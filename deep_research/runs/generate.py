"""Researches and writes a confirmed outline, which gives the first version."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, takewhile, zip_longest
from typing import Any, ClassVar

from deep_research.core.bibliography import Bibliography, merged
from deep_research.core.conversation import Conversation
from deep_research.core.findings import AuthorFindings
from deep_research.core.records import Report, Run, SavedPassage, Section, Status, Step
from deep_research.core.requests import GenerateRequest, Request
from deep_research.messages import Message
from deep_research.prose.stored import parse_ahead
from deep_research.providers.catalog import EXTRACTIVE
from deep_research.research import budget
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.lengths import usual_words, words_to_write
from deep_research.research.writing.sections import WrittenText, drafted_section, write_section
from deep_research.runs import report_file
from deep_research.runs.check_step import check_step
from deep_research.runs.drafted_report import after_redrafting
from deep_research.runs.editor_step import Edits, edit_new_report
from deep_research.runs.gather_step import gather_step
from deep_research.runs.naming_step import edit_and_name
from deep_research.runs.run_kind import BULK, Checkpoint, DeadEnd, RunKind, done, finish, new_step
from deep_research.runs.storyline_step import storyline_step
from deep_research.runs.work import Work
from deep_research.runs.write_step import needed_by, or_nothing_found, quote_evidence, with_text
from deep_research.store import ReportTransaction


class Generate(RunKind):
    """This run fills in the outline itself, so that a reader sees each section at once."""

    request_type: ClassVar[type[Request]] = GenerateRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        researched = [section for section in report.sections if section.research]
        for section in researched:
            yield new_step(report, run, "gather", section.id, BULK)
        gathered = done(report, run, "gather")
        has_ended = all(section.id in gathered for section in researched)
        if has_ended and (not researched or any(section.evidence for section in researched)):
            yield from writing_steps(report, run, parallel)

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        return {"allowance": budget.to_generate(report, run, step)}

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind == "gather":
            return gather_step(work, work.section)
        if work.step.kind == "storyline":
            return self._storyline(work)
        if work.step.kind == "write":
            return self._write(work)
        if work.step.kind == "check":
            return check_step(work)
        edits, named = edit_and_name(work, work.report.sections, lambda: edit_new_report(work))
        return first_version(work, edits, named)

    def dead_end(self, report: Report, run: Run) -> DeadEnd | None:
        researched = [section for section in report.sections if section.research]
        gathered = done(report, run, "gather")
        if researched and all(s.id in gathered and not s.evidence for s in researched):
            return DeadEnd.of(report.steps_of(run), Message("nothing_found"))
        return None

    def usual_words(self, work: Work, section: Section) -> int:
        return usual_words(work.report, section)

    def _material(self, work: Work, needed: Sequence[SavedPassage]) -> Material:
        # Writing adds to a section's evidence, so a rerun must see what the first attempt saw.
        sections = work.report.sections
        ids = work.first_seen("evidence", lambda: [n for s in sections for n in s.evidence])
        findings = work.run.findings_as(AuthorFindings)
        everything = [work.passages[number] for number in [*ids, *findings.looked_up]]
        # The storyline's results belong to no section, and any of them may have to cite one.
        results = [work.passages[n] for n in findings.looked_up if work.passages[n].result]
        needed = list(dict.fromkeys(filter(None, chain(*zip_longest(needed, results)))))
        original = work.run.sections
        return Material(needed, everything, work.others, findings.storyline, original=original)

    def _storyline(self, work: Work) -> Checkpoint:
        sections = work.report.sections
        if work.offline or work.context.allowance == 0:
            return lambda transaction: None
        # The sections take turns, so that each has its share if not all the evidence fits.
        in_turns = chain(*zip_longest(*(section.evidence for section in sections)))
        needed = [work.passages[number] for number in dict.fromkeys(in_turns) if number is not None]
        return storyline_step(work, self._material(work, needed), self._usual_length(work))

    def _usual_length(self, work: Work) -> int:
        return sum(self.usual_words(work, section) for section in work.report.sections)

    def _write(self, work: Work) -> Checkpoint:
        section = work.section
        findings, conversation = after_redrafting(work, self._usual_length(work))

        def write() -> WrittenText:
            if work.offline:
                return quote_evidence(work)
            shown = {place: work.passages[number] for place, number in enumerate(findings.shown, 1)}
            text = findings.texts.get(section.id, "")
            words = findings.lengths.get(section.id) or self.usual_words(work, section)
            drafted = drafted_section(work.writer, section, text, shown, words)
            written = drafted or self._write_alone(work, conversation, findings.lengths)
            if section.research and not section.evidence:
                work.context.warn(Message("section_without_own_sources", title=section.title))
            return written

        written = or_nothing_found(work, write)
        new = with_text(work, section, written, section)

        def checkpoint(transaction: ReportTransaction) -> None:
            transaction.save_section(new)
            # Of sections that branch from one turn, the first to end carries the conversation on.
            # The next turn is shown the text of the others.
            latest = written.conversation or conversation
            is_new = latest != work.conversation
            if is_new and transaction.conversation(work.run.id) == work.conversation:
                transaction.save_conversation(work.run.id, latest)
            if findings != work.run.findings_as(AuthorFindings):
                transaction.set_run(work.run.id, findings=findings)

        return checkpoint

    def _write_alone(
        self, work: Work, conversation: Conversation | None, planned: Mapping[int, int]
    ) -> WrittenText:
        """Have the author write the step's section in a turn of its own."""
        section = work.section
        author = Author(work.writer, work.passages, conversation)
        material = self._material(work, needed_by(work, section))
        words = self.usual_words(work, section)
        if planned:
            words = words_to_write(section, planned, work.others, work.report.language)
        return write_section(author, section, material, words)


def writing_steps(report: Report, run: Run, parallel: int) -> Iterator[Step]:
    """Yield the steps that are ready, once all the evidence is in."""
    unwritten = [section for section in report.sections if section.text is None]
    unchecked = [section for section in report.sections if section.awaits_check]
    needs_storyline = report.chosen.writer_provider != EXTRACTIVE and unwritten
    if (
        needs_storyline
        and not done(report, run, "storyline")
        and not _has_begun_writing(report, run)
    ):
        yield new_step(report, run, "storyline")
        return
    # A summary may reason from the other sections, so its check waits for theirs.
    checks = [section for section in unchecked if section.research] or unchecked
    yield from (new_step(report, run, "check", section.id) for section in checks)
    if not unwritten and not unchecked:
        yield new_step(report, run, "assemble")
    # An opening summary is written last of all, since it sums up a closing plan too.
    opening = list(takewhile(lambda section: not section.research, report.sections))
    rest = sorted(unwritten, key=lambda section: section in opening)
    for section in ([s for s in unwritten if s.research] or rest)[:parallel]:
        yield new_step(report, run, "write", section.id)


def first_version(work: Work, edits: Edits, named: Bibliography | None = None) -> Checkpoint:
    parse_ahead([*work.report.sections, *edits.sections])

    def checkpoint(transaction: ReportTransaction) -> None:
        finish(transaction, work.run, Status.COMPLETED)
        sections = edits.save(transaction, 0, transaction.report.sections)
        transaction.set(bibliography=merged(transaction.report.bibliography, named or {}))
        transaction.add_version(work.run.id, transaction.report.title, sections)
        transaction.save_conversation(work.run.id, None)
        # This is inside the checkpoint, so that a worker that lost its claim writes no file either.
        report_file.publish(work.settings, transaction)

    return checkpoint


def _has_begun_writing(report: Report, run: Run) -> bool:
    """Tell whether any section has a step to write it, as in a run that had no storyline to wait for."""
    return any(step.kind == "write" for step in report.steps_of(run))
