"""The steps that research, write and check one section, for whichever run wants that."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from deep_research.core.records import Report, Run, SavedPassage, Section, Step
from deep_research.core.requests import (
    EditRequest,
)
from deep_research.errors import ConfigError, InputError
from deep_research.prose import StoredText
from deep_research.providers.interfaces import Engines
from deep_research.research import extractive
from deep_research.research.checking.checker import Checker
from deep_research.research.gathering.conversation import Gathered, gather
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.passage_search import PassageSearch
from deep_research.research.gathering.web_sources import keep_files
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import from_others, saved
from deep_research.research.writing.sections import (
    NoEvidenceError,
    Writer,
    WrittenText,
    nothing_found,
)
from deep_research.runs.run_kind import BULK, Checkpoint, done, new_step
from deep_research.runs.work import Work
from deep_research.sources import kind_of_source
from deep_research.store import ReportTransaction


def one_section(report: Report, run: Run, search: bool) -> Iterator[Step]:
    """The next step of a run that makes one draft. Its last step is `assemble`."""
    [copy] = run.sections
    if search and not done(report, run, "gather"):
        yield new_step(report, run, "gather", copy.id, BULK)
    elif not done(report, run, "write"):
        yield new_step(report, run, "write", copy.id)
    elif copy.awaits_check:
        yield new_step(report, run, "check", copy.id)
    else:
        yield new_step(report, run, "assemble")


def gather_step(work: Work, aim: str = "") -> Checkpoint:
    """`aim` is what to look for, besides what the section's description asks."""
    section = work.section
    if work.offline:
        library = work.library()
        chosen = extractive.gather_brief(work.report.topic, section, library.index)
        gathered = Gathered(saved(chosen, keep_files(work.context, library.documents_of(chosen))))
    else:
        work.expect_pages()
        wanted = replace(section, description=f"{aim} {section.description}".strip())
        languages, web_sources = work.languages(), work.web_sources()
        web_sources.add_known(work.first_seen("at hand", lambda: _at_hand(work, wanted)))
        passage_search = PassageSearch(work.context, work.engine_queries(), web_sources)
        # By a step that an earlier release began, whose prompts were not today's.
        sent = work.first_seen("sent before", lambda: list(work.step.queries))
        gathered = gather(work.writer, passage_search, wanted, languages, sent)
    found = gathered.passages
    section = replace(section, gaps=gathered.gaps, suggestion=gathered.suggestion)
    if section.evidence:  # An earlier reading may have the same text under another id.
        known = {work.passages[number].text for number in section.evidence}
        found = [passage for passage in found if passage.text not in known]

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(found)
        transaction.save_section(work.with_evidence(section, found))

    return checkpoint


def _at_hand(work: Work, section: Section) -> list[str]:
    """The ids of the web sources, among those that the report has drawn on, that may serve it best."""
    pages = [
        p for p in work.passages.values() if p.source_id and not kind_of_source(p.url).is_private
    ]
    # Sorted, so that equal matches fall the same way anywhere.
    best = _best_for(section, sorted(pages, key=lambda p: p.text), work.report.effort.evidence)
    return list(dict.fromkeys(passage.source_id for passage in best if passage.source_id))


def _borrowed(work: Work, section: Section) -> list[int]:
    own = {work.passages[number].text for number in section.evidence}
    theirs = dict.fromkeys(n for other in work.report.sections for n in other.evidence)
    others = [p for number in theirs if (p := work.passages[number]).text not in own]
    return [p.id for p in _best_for(section, others, work.report.effort.evidence // 6)]


def _best_for(section: Section, passages: list[SavedPassage], room: int) -> list[SavedPassage]:
    with COMPUTING:
        return from_others(
            passages, [f"{section.title} {section.description}", *section.gaps], room
        )


def write_step(work: Work, instructions: str = "", strict: bool = False) -> Checkpoint:
    """A `strict` one fails rather than give a section that has nothing to say."""
    section = work.section
    try:
        text, claims, gaps = _text(work, section, instructions, strict)
    except NoEvidenceError:
        if strict:
            raise
        text, claims, gaps = nothing_found(work.context, section)
    by_user = section.by_user and not _typed(work).isdisjoint(claim.sentence for claim in claims)
    written = replace(
        work.with_new_text(section), text=text, claims=claims, gaps=gaps, by_user=by_user
    )
    if section.research:
        cited = (number for claim in claims for number in claim.passage_ids)
        written = replace(written, evidence=tuple(dict.fromkeys([*section.evidence, *cited])))
    return lambda transaction: transaction.save_section(written)


def _typed(work: Work) -> set[str]:
    """The sentences that a person has put into the section, in any version."""
    typed: set[str] = set()
    before: set[str] = set()
    for version in work.store.reports.versions(work.report.id):
        sections = work.store.reports.at_version(work.report, version.number).sections
        own = [section for section in sections if section.id == work.step.section_id]
        now = {claim.sentence for section in own for claim in section.claims}
        by_hand = version.number == 1 or isinstance(
            work.report.run(version.run_id).request, EditRequest
        )
        if by_hand and any(section.by_user for section in own):
            typed |= now - before
        before = now
    return typed


def check_step(work: Work, instructions: str = "") -> Checkpoint:
    section = work.section
    body = StoredText(section.text or "", section.claims)
    # A stopped report may go on as an offline brief, with text that a model wrote.
    checker = checker_for(work, instructions, asks=not work.offline)
    with work.naming_the_checker():
        checker.check(body)
    found: dict[int, SavedPassage] = {}
    if not work.offline:
        typed = [s for s in work.report.sections if s.id == section.id and s.by_user]
        protected = {claim.sentence for s in typed for claim in s.claims}
        found = checker.repair(body, work.writer, protected, lambda words: _look_up(work, words))
    text, claims = body.stored()
    checked = replace(section, text=text, claims=claims, steps=(*section.steps, work.step.id))
    known = found | work.passages
    cited = {n: known[n] for c in claims for n in c.passage_ids if n in known}
    if section.research:
        checked = replace(checked, evidence=tuple(dict.fromkeys([*section.evidence, *cited])))

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(cited.values())
        transaction.save_section(checked)

    return checkpoint


def _look_up(work: Work, words: str) -> list[SavedPassage]:
    """In the user's documents, which may state a fact that gathering did not think of."""
    if not work.section.research or not work.report.chosen.searches_files:
        return []
    try:
        engine_queries = EngineQueries(work.context, Engines((work.library(),)))
        engine_queries.look_up([words])
    except (ConfigError, InputError) as error:  # They have gone since, which need not stop a check.
        work.context.warn(error.message)
        return []
    found = saved([*chain(*engine_queries.passages)], engine_queries.source_ids)
    return [work.passages.get(passage.id, passage) for passage in found]


def checker_for(work: Work, instructions: str = "", asks: bool = True) -> Checker:
    section = work.section
    sound = [claim for s in work.others for claim in s.claims if claim.verdict == "supported"]
    seen = section.evidence if section.research else [n for c in sound for n in c.passage_ids]
    return Checker(
        work.checker if asks else None,
        work.passages,
        request="\n".join(
            filter(None, [work.report.topic, work.report.instructions, instructions])
        ),
        evidence=[work.passages[number] for number in dict.fromkeys(seen)],
        established=[claim.sentence for claim in sound],
    )


def _text(work: Work, section: Section, instructions: str, strict: bool) -> WrittenText:
    passages = work.passages
    earlier = work.others
    own = [passages[number] for number in section.evidence]
    if not work.offline:
        writer = Writer(work.writer, section, passages, earlier, instructions, strict)
        if not section.research:
            return writer.from_sections()
        borrowed = work.first_seen("borrowed", lambda: _borrowed(work, section))
        return writer.from_evidence(own, [passages[number] for number in borrowed])
    told = [claim.sentence for other in earlier for claim in other.claims]
    gathered = dict.fromkeys(number for other in earlier for number in other.evidence)
    pool = own if section.research else [passages[number] for number in gathered]
    if not (quotes := extractive.write_brief(pool, told)):
        raise NoEvidenceError
    return WrittenText(*extractive.quoted(quotes))
