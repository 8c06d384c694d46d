"""Runs the editor over a report's sections, just before they become a version."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from deep_research.core.findings import AuthorFindings
from deep_research.core.records import SavedPassage, Section
from deep_research.errors import ConfigError, ResearchError, TransientError
from deep_research.messages import Message
from deep_research.prose import StoredText, sentences_of
from deep_research.research.checking.checker import Checker
from deep_research.research.checking.unchanged_sentences import reopen
from deep_research.research.model_calls import BUDGET_WARNING, OverBudgetError
from deep_research.research.writing.author import Author
from deep_research.research.writing.editor import Brief, Edited, Editor
from deep_research.runs.check_step import checker_for
from deep_research.runs.sources_read import SourceLookUp
from deep_research.runs.typed_sentences import typed_sentences
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction

OVER_BUDGET = Message("claim_over_budget")


class Edits(NamedTuple):
    sections: Sequence[Section] = ()
    """These are the sections that the editor changed."""
    passages: Sequence[SavedPassage] = ()
    """Its edits may cite these, which are new to the report."""

    def save(
        self, transaction: ReportTransaction, run_id: int, sections: Sequence[Section]
    ) -> list[Section]:
        """Save the changed sections as the run's own, and return `sections` with them in place."""
        cited = {n for s in self.sections for claim in s.claims for n in claim.passage_ids}
        transaction.add_passages(passage for passage in self.passages if passage.id in cited)
        saved = {s.id: transaction.save_as_runs_own(run_id, s) for s in self.sections}
        return [saved.get(section.id, section) for section in sections]


def edit_new_report(work: Work) -> Edits:
    """Have the author reread all that it wrote, with whatever else has been read on its gaps."""
    sections = work.report.sections
    if work.offline:
        return Edits()
    if any(map(_lacks_checks, sections)):
        return _finish_checks(work)
    found = SourceLookUp(work).find([gap for section in sections for gap in section.gaps])
    words = sum(work.run.findings_as(AuthorFindings).lengths.values())
    results: dict[int, SavedPassage] = {}
    edited = _edit(work, Brief(sections, found=found, is_new=True, words=words), results)
    if isinstance(edited, Message):
        work.context.warn(Message("editor_failed_on_new_report", cause=edited))
        return Edits()
    return Edits(edited.sections, [*found, *results.values()])


def _lacks_checks(section: Section) -> bool:
    return any(claim.reason == OVER_BUDGET for claim in section.claims)


def _finish_checks(work: Work) -> Edits:
    """Spend what is left of a budget on the checks that it skipped, which matter more than edits."""
    sections = work.report.sections
    results: dict[int, SavedPassage] = {}
    checked = []
    for section in filter(_lacks_checks, sections):
        body = StoredText(section.text or "", section.claims)
        for entry in body.entries:
            if entry.claim and entry.claim.reason == OVER_BUDGET:
                reopen(entry)
        checker = checker_for(work, section, [other for other in sections if other is not section])
        replace(checker, results=results, optional=True).check(body)
        text, claims = body.stored()
        checked.append(replace(section, text=text, claims=claims).with_cited_as_evidence())
    return Edits(checked, [*results.values()])


def edit_after_change(work: Work, sections: Sequence[Section]) -> Edits:
    """Bring the rest of the report into line with a change, after which it has these `sections`."""
    texts = {s.id: s.text for s in work.report.sections}
    same = {s.id for s in sections if s.id in texts and s.text == texts[s.id]}
    before = {s.id: sentences_of(s.text or "") for s in work.report.sections if s.id not in same}
    after = {s.id: sentences_of(s.text or "") for s in sections if s.id not in same}
    changed = [key for key, sentences in after.items() if sentences != before.get(key)]
    # A sentence counts as removed even if another section, such as a summary, still has it.
    staying = {sentence for key in changed for sentence in after[key]}
    touched = [sentences for key, sentences in before.items() if sentences != after.get(key)]
    removed = [s for sentences in touched for s in sentences if s not in staying]
    others = [section for section in sections if section.id not in changed and section.claims]
    if work.offline or not others or not (changed or removed):
        return Edits()
    sections = work.current(sections)
    brief = Brief(sections, changed, removed, typed_sentences(work))
    results: dict[int, SavedPassage] = {}
    if any(_lacks_checks(section) for section in sections if section.id in changed):
        edited: Edited | Message = BUDGET_WARNING
    else:
        edited = _edit(work.seeing(replace(work.report, sections=tuple(sections))), brief, results)
    if isinstance(edited, Message):
        # A summary is the likeliest to repeat what was changed.
        titles = tuple(s.title for s in [s for s in others if not s.research] or others)
        work.context.warn(Message("editor_failed_after_change", titles=titles, cause=edited))
        return Edits()
    if titles := tuple(s.title for s in edited.doubtful):
        work.context.warn(Message("sections_may_be_outdated", titles=titles))
    return Edits(edited.sections, [*results.values()])


def _edit(work: Work, brief: Brief, results: dict[int, SavedPassage]) -> Edited | Message:
    """Return the editor's work, or the reason that it could not run. That never fails the step.

    The results of the queries that check its edits are put in `results`.
    """
    passages = {passage.id: passage for passage in brief.found} | work.passages

    def checker(section: Section) -> Checker:
        others = [other for other in brief.sections if other is not section]
        own = checker_for(work, section, others)
        return replace(own, passages=passages, results=results, optional=True)

    try:
        author = Author(work.writer, passages, work.conversation)
        edited = Editor(author, brief, checker).edit()
    except TransientError as error:
        if not work.context.gives_up_on(error):
            raise
        return error.message
    except OverBudgetError as error:
        return Edited() if brief.is_new else error.message
    except (ResearchError, ConfigError) as error:
        return error.message
    edited.sections = [section.with_cited_as_evidence() for section in edited.sections]
    return edited
