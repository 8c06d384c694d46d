"""The step that writes one section, for whichever run wants that."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from deep_research.core.records import Report, SavedPassage, Section
from deep_research.prose import StoredText
from deep_research.research import extractive
from deep_research.research.checking.unchanged_sentences import keep_verdicts
from deep_research.research.gathering.source_changes import with_moved_citations
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.lengths import usual_words
from deep_research.research.writing.quoting import cited_in
from deep_research.research.writing.sections import (
    NoEvidenceError,
    WrittenText,
    nothing_found,
    write_section,
)
from deep_research.runs.refresh_history import findings_of, refreshes_of
from deep_research.runs.run_kind import Checkpoint
from deep_research.runs.sources_read import all_sources_read
from deep_research.runs.typed_sentences import typed_sentences
from deep_research.runs.work import Work


def write_change(work: Work, instructions: str = "") -> Checkpoint:
    """Write a new section of a completed report, or revise one. It fails rather than say nothing."""
    section = old = work.section
    if work.offline:
        written = quote_evidence(work)
    else:
        report = work.report
        section = _on_current_readings(report, section)
        sections = tuple(_on_current_readings(report, other) for other in report.sections)
        work = work.seeing(replace(report, sections=sections))
        answers = _answers(work)
        background = cited_in([*work.others, *answers], work.passages)
        material = Material(needed_by(work, section), background, work.others, answers=answers)
        author = Author(work.writer, work.passages)
        words = usual_words(work.report, section)
        written = write_section(
            author, section, material, words, instructions=instructions, strict=True
        )
    new = with_text(work, section, written, old)
    return lambda transaction: transaction.save_section(new)


def or_nothing_found(work: Work, write: Callable[[], WrittenText]) -> WrittenText:
    """Write the step's section, or have it say that there is nothing to write from."""
    try:
        return write()
    except NoEvidenceError:
        return nothing_found(work.context, work.section)


def needed_by(work: Work, section: Section) -> list[SavedPassage]:
    """Return a section's own evidence, after what it cites. A summary's is what the others cite."""
    own = [*cited_in([section], work.passages), *(work.passages[n] for n in section.evidence)]
    return list(
        dict.fromkeys(own if section.research else own + cited_in(work.others, work.passages))
    )


def with_text(work: Work, section: Section, written: WrittenText, old: Section) -> Section:
    """Give the section its new text. A sentence that `old` has too is not checked again."""
    text, claims = written.text, written.claims
    if old.text is not None and not work.offline:
        body = StoredText(text, claims)
        keep_verdicts(body, StoredText(old.text, old.claims))
        text, claims = body.stored()
    typed = typed_sentences(work).get(section.id, set()) if section.by_user else set()
    by_user = not typed.isdisjoint(claim.sentence for claim in claims)
    new = replace(work.with_new_text(section), text=text, claims=claims, by_user=by_user)
    return new.with_cited_as_evidence()


def quote_evidence(work: Work) -> WrittenText:
    """Write a section of an offline brief, from what the other sections have not quoted."""
    section, others = work.section, work.others
    told = [claim.sentence for other in others for claim in other.claims]
    everyones = dict.fromkeys(number for other in others for number in other.evidence)
    pool = [
        work.passages[number] for number in (section.evidence if section.research else everyones)
    ]
    quotes = extractive.write_brief(pool, told)
    if not quotes:
        raise NoEvidenceError
    return WrittenText(*extractive.quoted(quotes))


def _on_current_readings(report: Report, section: Section) -> Section:
    """Move the section's citations and evidence to the passages that refreshes found in their place.

    A refresh spares a sentence that still holds, though the rest of its passage may be out of date.
    """
    moved = section
    for run in refreshes_of(report):
        if moved.text and (
            moves := {old: new for old, new in findings_of(run).moves.items() if new}
        ):
            moved = with_moved_citations(moved, moves)
    # The verdicts stay, so that the author still knows which sentences failed.
    pairs = zip(moved.claims, section.claims, strict=True)
    return replace(moved, claims=tuple(replace(new, verdict=old.verdict) for new, old in pairs))


def _answers(work: Work) -> Sequence[Section]:
    """Return the answers as this step first saw them, since a question may end at any time."""

    def look() -> list[int]:
        answered = [run for run in work.report.asked if run.state == "done"]
        if not answered:
            return []
        _, source_ids = all_sources_read(work)
        return [run.id for run in answered if is_current(run.sections[0], source_ids.values())]

    def is_current(answer: Section, current: Collection[str]) -> bool:
        # A refresh leaves answers as they are, so one may rest on what a source used to say.
        cited = cited_in([answer], work.passages)
        return all(not passage.source_id or passage.source_id in current for passage in cited)

    return [work.report.run(run_id).sections[0] for run_id in work.first_seen("answers", look)]
