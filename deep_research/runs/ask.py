"""Answers a question. The report stays as it is, whatever becomes of the answer."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from deep_research.core.findings import RefreshFindings
from deep_research.core.records import Report, Run, SavedPassage, Step
from deep_research.core.requests import (
    AskRequest,
)
from deep_research.evidence import Document, PassageIndex
from deep_research.messages import Message
from deep_research.prose import sentences_of
from deep_research.prose.escaping import escape_markdown
from deep_research.research import budget, extractive
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import saved
from deep_research.research.writing.answers import Answerer, Talk, look_up
from deep_research.research.writing.sections import WrittenText
from deep_research.runs import schema_1, section_steps
from deep_research.runs.refresh import gone_sources, refreshes_of
from deep_research.runs.run_kind import URGENT, Checkpoint, RunKind
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class Ask(RunKind):
    """The answer is the run's one section, whose id is 0 and whose description is the question."""

    request_type = AskRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        for step in section_steps.one_section(report, run, run.request_as(AskRequest).search):
            yield replace(step, priority=URGENT)

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        return {"allowance": budget.to_change(report, run, step)}

    def perform(self, work: Work) -> Checkpoint:
        request = work.run.request_as(AskRequest)
        # As it was when asked, since a change may land meanwhile; and no deeper than is quick.
        as_asked = replace(
            work.store.reports.at_version(work.report, request.version),
            language=request.language,
            date=request.date,
            depth="quick" if work.report.depth == "quick" else "standard",
            words=None,
        )
        work = work.seeing(as_asked)
        if work.step.kind == "gather":
            before = [f'After the question "{asked}":' for asked, _ in _talk(work)[-1:]]
            return section_steps.gather_step(work, "".join(before))
        if work.step.kind == "write":
            return _write(work)
        if work.step.kind == "check":
            # Not told as the user's request, or a figure in a false premise would pass as sourced.
            return section_steps.check_step(work)
        return lambda transaction: transaction.set_run(work.run.id, state="done", error=None)


def _write(work: Work) -> Checkpoint:
    section, question = work.section, work.section.description
    documents, source_ids = _all_read(work)
    with COMPUTING:
        index = PassageIndex(documents)
    if work.offline:
        found = saved(extractive.gather_brief("", section, index), source_ids)
        written = _quoted(work, found)
    else:
        talk = _talk(work)
        searched = [work.passages[number] for number in section.evidence]
        at_hand = look_up(work.writer, question, talk, index, source_ids)
        found = list(filter(None, chain(*zip_longest(searched, at_hand))))
        passages = work.passages | {passage.id: passage for passage in found}
        # Like a summary, it may say again what the report says, and need cite nothing.
        writer = Answerer(work.writer, replace(section, research=False), passages, work.others)
        written = writer.answer(found, talk, source_ids.values())
    cited = [number for claim in written.claims for number in claim.passage_ids]
    answer = replace(
        section,
        text=written.text,
        claims=written.claims,
        evidence=tuple(dict.fromkeys([*cited, *(passage.id for passage in found)])),
        steps=(*section.steps, work.step.id),
    )

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(found)
        transaction.save_section(answer)

    return checkpoint


def _quoted(work: Work, found: list[SavedPassage]) -> WrittenText:
    if quotes := extractive.write_brief(found, []):
        return WrittenText(*extractive.quoted(quotes))
    return WrittenText(escape_markdown(Message("no_answer").worded(work.report.language)), ())


def _all_read(work: Work) -> tuple[list[Document], dict[str, str]]:
    """Return every source that the report has read, and their ids by URL."""
    latest = work.first_seen("sources", lambda: sorted(_sources(work).items()))
    source_ids = dict(latest)
    documents = [work.context.journal.source(source_id) for _, source_id in latest]
    evidence = [work.passages[n] for section in work.report.sections for n in section.evidence]
    documents += schema_1.stand_in_documents(evidence, source_ids)
    return documents, source_ids


def _sources(work: Work) -> dict[str, str]:
    latest, gone = work.store.sources.latest(work.report.id), gone_sources(work.report)
    for run in refreshes_of(work.report)[-1:]:
        latest |= run.findings_as(RefreshFindings).whole
    return {url: source_id for url, source_id in latest.items() if source_id and url not in gone}


def _talk(work: Work) -> Talk:
    def look() -> list[list[str]]:
        answered = [run for run in work.report.asked if run.state == "done"]
        answers = [run.sections[0] for run in answered if run.id < work.run.id]
        return [[a.description, " ".join(sentences_of(a.text or ""))] for a in answers]

    return work.first_seen("talk", look)
