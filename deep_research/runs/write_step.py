"""The step that writes one section, for whichever run wants that."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from deep_research.core.records import SavedPassage, Section
from deep_research.prose import StoredText, sentences_of
from deep_research.research import extractive
from deep_research.research.checking.unchanged_sentences import keep_verdicts
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.lengths import usual_words
from deep_research.research.writing.quoting import cited_in
from deep_research.research.writing.sections import (
    NoEvidenceError,
    WrittenText,
    nothing_found,
    write_section,
)
from deep_research.research.writing.working_out import Analyst
from deep_research.runs.given_tables import tables_for_writing
from deep_research.runs.run_kind import Checkpoint
from deep_research.runs.typed_sentences import typed_sentences
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


def write_change(work: Work, instructions: str = "") -> Checkpoint:
    """Write a new section of a completed report, or revise one. It fails rather than say nothing."""
    section = work.section
    results: list[SavedPassage] = []
    if work.offline:
        written = quote_evidence(work)
    else:
        answers = _answers(work)
        background = cited_in([*work.others, *answers], work.passages)
        needed = needed_by(work, section)
        results = _worked_out(work, instructions, needed, background)
        material = Material([*results, *needed], background, work.others, answers=answers)
        author = Author(work.writer, {passage.id: passage for passage in results} | work.passages)
        words = usual_words(work.report, section)
        written = write_section(
            author, section, material, words, instructions=instructions, strict=True
        )
    new = with_text(work, section, written, section)

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(results)
        transaction.save_section(new)

    return checkpoint


def _worked_out(
    work: Work,
    instructions: str,
    needed: Sequence[SavedPassage],
    background: Sequence[SavedPassage],
) -> list[SavedPassage]:
    """Return the results of the queries that the model wants run before it writes the section."""
    section = work.section
    if instructions:
        request = f'Revise the section "{section.title}": {instructions}'
    else:
        request = f'Write a section "{section.title}". {section.description}'.strip()
    tables = tables_for_writing(work, request, [*needed, *background])
    text = " ".join(sentences_of(section.text or ""))
    # The results that it has already come first, so that it need not ask for them again.
    evidence = sorted(needed, key=lambda passage: not passage.result)
    return Analyst(work.writer, tables, request, text, evidence).work_out()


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
    quotes = extractive.write_brief(pool, told, work.report.language)
    if not quotes:
        raise NoEvidenceError
    return WrittenText(*extractive.quoted(quotes))


def _answers(work: Work) -> Sequence[Section]:
    """Return the answers as this step first saw them, since a question may end at any time."""

    def look() -> list[int]:
        answered = [run for run in work.report.asked if run.state == "done"]
        return [run.id for run in answered if is_current(run.sections[0])]

    def is_current(answer: Section) -> bool:
        # A refresh leaves answers as they are, so one may rest on what a source used to say.
        return all(work.passages[n].text for claim in answer.claims for n in claim.passage_ids)

    return [work.report.run(run_id).sections[0] for run_id in work.first_seen("answers", look)]
