"""Takes in the user's own text, outline and references, and checks the sentences that changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from deep_research.core.bibliography import corrected
from deep_research.core.records import Report, Run, SavedPassage, Step
from deep_research.core.requests import EditRequest
from deep_research.errors import ConfigError
from deep_research.export.sources import number_sources, reference_of
from deep_research.messages import Message
from deep_research.prose.marks import find_marks
from deep_research.prose.parsing import Body
from deep_research.prose.stored import StoredText
from deep_research.research.checking.checker import Checker
from deep_research.research.checking.edited_text import put_under_title, typed_section
from deep_research.research.checking.whole_source_check import WholeSourceCheck
from deep_research.runs.change import Change, NewVersion
from deep_research.runs.check_step import checker_for
from deep_research.runs.run_kind import URGENT, Checkpoint, done, new_step, why_stopped
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class EditByHand(Change):
    """The run's sections are those that change."""

    request_type = EditRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        unchecked = {section.id for section in run.sections} - done(report, run, "check")
        for section_id in sorted(unchecked):
            yield new_step(report, run, "check", section_id)
        if not unchecked:
            yield new_step(report, run, "assemble", priority=URGENT)

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind != "check":
            return self.assemble(work)
        section, sources = work.section, _sources(work)
        request = work.run.request_as(EditRequest)
        if request.numbers:
            sources = {theirs: sources[ours] for theirs, ours in request.numbers.items()}
        typed = request.texts.get(section.id)
        if typed is None:
            body: Body = StoredText(section.text or "", section.claims)
        else:
            body = typed_section(work.context, section, typed, sources)
        titles = {old.id: old.title for old in work.report.sections}
        put_under_title(body, section.title, is_new=section.title != titles.get(section.id))
        passages = {passage.id: passage for source in sources.values() for passage in source}
        checker = replace(
            _checker(work), passages=work.passages | passages, optional=True, is_typed=True
        )
        look = WholeSourceCheck(work.context, checker)
        look.check(body)
        passages |= look.found
        text, claims = body.stored()
        ids = dict.fromkeys(number for mark in find_marks(text) for number in mark.passage_ids)
        cited = [passages[number] for number in ids if number in passages]
        rechecked = replace(section, steps=(*section.steps, work.step.id))
        edited = replace(
            rechecked if typed is None else work.with_new_text(section),
            text=text,
            claims=claims,
            by_user=section.by_user or typed is not None,
            # A later revision may cite only the section's evidence.
            evidence=tuple(dict.fromkeys([*section.evidence, *(p.id for p in cited)])),
        )

        def checkpoint(transaction: ReportTransaction) -> None:
            transaction.add_passages(cited)
            transaction.save_section(edited)

        return checkpoint

    def outcome(self, work: Work) -> NewVersion:
        latest = {section.id: section for section in (*work.report.sections, *work.run.sections)}
        request = work.run.request_as(EditRequest)
        sections = tuple(latest[section_id] for section_id in request.order)
        return NewVersion(
            request.title,
            sections,
            needs_editor=sections != work.report.sections,
            bibliography=corrected(work.report.bibliography, request.corrections),
        )

    def left_undone(self, report: Report, run: Run) -> Message:
        return Message("edit_not_applied", why=why_stopped(run))


def _checker(work: Work) -> Checker:
    """A missing key is no reason to turn the user's text away."""
    try:
        return checker_for(work, work.section, work.others, asks=not work.offline)
    except ConfigError as error:
        work.context.warn(Message("edit_without_model", cause=error.message))
        return checker_for(work, work.section, work.others, asks=False)


def _sources(work: Work) -> dict[int, list[SavedPassage]]:
    """Return every passage of each source, by the number that the user may cite it by."""
    report, readings = work.report, work.readings
    numbered = work.store.reports.at_version(report, work.run.request_as(EditRequest).cites)
    # Only what that version gathered: other checks of this run are adding passages just now.
    gathered = defaultdict(list)
    for section in (*work.current(numbered.sections), work.section):
        for number in (*(n for c in section.claims for n in c.passage_ids), *section.evidence):
            gathered[reference_of(work.passages[number].url)].append(work.passages[number])
    sources = {}
    for source in number_sources(numbered, readings.saved):
        today = readings.today(source.url)
        found = [*gathered[source.reference], *(today.passages if today else ())]
        found = found or [work.passages[passage.id] for passage in source.passages]
        sources[source.number] = list({passage.id: passage for passage in found}.values())
    return sources
