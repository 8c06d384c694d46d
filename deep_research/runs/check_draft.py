"""Makes the first version of someone else's draft: reads what it cites, and checks every sentence."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from deep_research.core.records import Report, Run, Step
from deep_research.core.requests import CheckDraftRequest
from deep_research.errors import ConfigError
from deep_research.messages import Message
from deep_research.prose.drafts.sections import DividedDraft
from deep_research.research.checking.draft_marks import read_marks
from deep_research.research.checking.draft_sources import DraftSources, check_section
from deep_research.runs.check_step import checker_for
from deep_research.runs.editor_step import Edits
from deep_research.runs.generate import first_version
from deep_research.runs.naming_step import name_files
from deep_research.runs.run_kind import BULK, Checkpoint, RunKind, done, new_step
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class CheckDraft(RunKind):
    """The report's outline has a section for each of the draft's."""

    request_type = CheckDraftRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        unchecked = [section for section in report.sections if section.awaits_check]
        if not done(report, run, "gather"):
            yield new_step(report, run, "gather", priority=BULK)
        elif not unchecked:
            yield new_step(report, run, "assemble")
        # A section that cites nothing may reason from what the others are found to support.
        for section in [s for s in unchecked if s.research] or unchecked:
            yield new_step(report, run, "check", section.id)

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind == "gather":
            return _read(work)
        if work.step.kind == "check":
            return _check(work)
        # No other model than the checker sees a draft or its files.
        named = name_files(work, by_checker=True) if _has_model(work) else {}
        return first_version(work, Edits(), named)


def _read(work: Work) -> Checkpoint:
    text = work.run.request_as(CheckDraftRequest).text
    with work.naming_the_checker():
        mark_reader = partial(read_marks, work.checker) if _has_model(work) else None
        draft = DividedDraft(text, work.report.language, mark_reader)
    library = work.library_if_any()
    sources = DraftSources(
        work.context, draft, None if work.offline else work.web_sources(), library
    )
    passages, sections = [], []
    # The last section, for references that nothing cites, goes if the model found all their marks.
    for section, part in zip(work.report.sections, draft.parts, strict=False):
        cited = sources.cite(part)
        passages += cited
        text, claims = part.stored()
        section = work.with_evidence(section, [passage for passage in cited if passage.text])
        sections.append(replace(section, text=text, claims=claims, research=bool(section.evidence)))

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(passages)
        transaction.set_outline(sections)

    return checkpoint


def _has_model(work: Work) -> bool:
    try:
        return not work.offline and work.checker is not None
    except ConfigError:
        return False  # The check warns that there is no model.


def _check(work: Work) -> Checkpoint:
    checker = checker_for(work, work.section, work.others, asks=False)
    try:
        checker = checker if work.offline else replace(checker, caller=work.checker)
    except ConfigError as error:
        work.context.warn(Message("draft_model_missing", cause=error.message))
    if checker.caller is None:
        work.context.warn(Message("draft_by_code_alone"))
    with work.naming_the_checker():
        section, found = check_section(work.context, work.section, checker)

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(found)
        transaction.save_section(work.with_evidence(section, found))

    return checkpoint
