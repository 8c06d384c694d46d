"""Answers a question. The report stays as it is, whatever becomes of the answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from deep_research.core.records import Report, Run, SavedPassage, Step
from deep_research.core.requests import AskRequest
from deep_research.evidence.language import detect_language, language_name
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.messages import Message
from deep_research.prose import sentences_of
from deep_research.prose.escaping import escape_markdown
from deep_research.research import budget, extractive
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import as_saved
from deep_research.research.writing.answers import Talk, choose_phrases, look_up, write_answer
from deep_research.research.writing.quoting import cited_in
from deep_research.research.writing.sections import WrittenText
from deep_research.research.writing.working_out import Analyst
from deep_research.runs.check_step import check_step
from deep_research.runs.gather_step import gather_step
from deep_research.runs.given_tables import files_with_tables, tables_for_writing
from deep_research.runs.run_kind import URGENT, Checkpoint, RunKind, next_step_of_one_section
from deep_research.runs.source_index import documents_at, indexed_sources
from deep_research.runs.sources_read import PASSAGES_PER_PHRASE, look_in_files
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction

TALK_BEFORE_QUERIES = 2
"""The model that queries the tables sees this many earlier questions, with their answers."""


class Ask(RunKind):
    """The answer is the run's one section, whose id is 0 and whose description is the question."""

    request_type = AskRequest
    builds_on_readings = True

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        for step in next_step_of_one_section(report, run, run.request_as(AskRequest).search):
            yield replace(step, priority=URGENT)

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        return {"allowance": budget.to_change(report, run, step)}

    def view(self, work: Work) -> Work:
        request = work.run.request_as(AskRequest)
        # A change may land meanwhile, so the report is taken as it was when asked. A person is
        # waiting, so the search is never deep.
        as_asked = replace(
            work.store.reports.at_version(work.report, request.version),
            language=request.language,
            date=request.date,
            depth="quick" if work.report.depth == "quick" else "standard",
            words=None,
        )
        work = work.seeing(as_asked)
        # The answer's own step first reads the user's files, which may have changed.
        return work if work.step.kind == "write" else super().view(work)

    def perform(self, work: Work) -> Checkpoint:
        if work.step.kind == "gather":
            before = [f'After the question "{asked}":' for asked, _ in _talk(work)[-1:]]
            return gather_step(work, work.section, "".join(before))
        if work.step.kind == "write":
            return _write(work)
        if work.step.kind == "check":
            # Not told as the user's request, or a figure in a false premise would pass as sourced.
            return check_step(work)
        return lambda transaction: transaction.set_run(work.run.id, state="done", error=None)


def _write(work: Work) -> Checkpoint:
    question, talk = work.section.description, _talk(work)
    aims = [question]
    if not work.offline:
        aims += choose_phrases(work.writer, question, talk, _languages(work))
    # That stores the files that may answer, whether or not the report has drawn on them.
    in_files = [passage for aim in aims for passage in look_in_files(work, aim)]
    with_tables = {} if work.offline else files_with_tables(work, " ".join(aims))
    work.readings.update(with_tables | {p.url: p.source_id for p in in_files if p.source_id})
    work = work.with_moved_sections()
    section = work.section
    index, source_ids = indexed_sources(work)
    if work.offline:
        found = as_saved(extractive.gather_brief("", section, index), source_ids)
        documents = documents_at(work, {passage.url for passage in found})
        found = extractive.with_profiles(work.context, found, documents)
        written = _quoted(work, found)
    else:
        searched = [work.passages[number] for number in section.evidence]
        tables = tables_for_writing(work, question, searched)
        at_hand = look_up(aims, index, source_ids, work.report.effort.evidence, tables)
        found = list(filter(None, chain(*zip_longest(searched, at_hand, _in_pictures(work, aims)))))
        others = work.others
        citable = cited_in(others, work.passages)
        tables.offer_behind([*found, *citable])
        earlier = "\n".join(chain(*talk[-TALK_BEFORE_QUERIES:]))
        results = Analyst(work.writer, tables, question, earlier, found).work_out()
        found = tables.led_by(results, found)
        written = write_answer(work.writer, section, found, others, citable, talk)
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


def _in_pictures(work: Work, aims: Sequence[str]) -> list[SavedPassage]:
    """Look in what was read from pictures. A chart's values are in no text of its source."""
    numbers = sorted({number for section in work.report.sections for number in section.evidence})
    seen = [p for p in map(work.passages.__getitem__, numbers) if p.picture and p.text]
    with COMPUTING:
        index = SavedPassageIndex(seen)
        return [p for aim in aims for p in index.evidence(aim, PASSAGES_PER_PHRASE)]


def _languages(work: Work) -> list[str]:
    """Return the languages of the report's evidence and of the user's files."""
    evidence = [number for section in work.report.sections for number in section.evidence]
    texts = [work.readings.saved[number].text for number in evidence[:: len(evidence) // 8 + 1]]
    in_files = work.languages() if work.can_read_files() else []
    return sorted({*in_files, *(language_name(detect_language(text)) for text in texts)})


def _quoted(work: Work, found: list[SavedPassage]) -> WrittenText:
    if quotes := extractive.write_brief(found, [], work.report.language):
        return WrittenText(*extractive.quoted(quotes))
    return WrittenText(escape_markdown(Message("no_answer").worded(work.report.language)), ())


def _talk(work: Work) -> Talk:
    def look() -> list[list[str]]:
        answered = [run for run in work.report.asked if run.state == "done"]
        answers = [run.sections[0] for run in answered if run.id < work.run.id]
        return [[a.description, " ".join(sentences_of(a.text or ""))] for a in answers]

    return work.first_seen("talk", look)
