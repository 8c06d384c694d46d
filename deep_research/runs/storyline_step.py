"""The step in which the author reads on, queries the tables, drafts, and settles the storyline."""

from dataclasses import replace

from deep_research.core.records import SavedPassage
from deep_research.research.prompts import WHOLE_CONTEXT, size_of
from deep_research.research.tables_at_hand import Outcome, TablesAtHand
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.storyline import Storyline, StorylineTurn, settle_storyline
from deep_research.runs.given_tables import tables_for_writing
from deep_research.runs.run_kind import Checkpoint
from deep_research.runs.sources_read import SourceLookUp, can_afford_reading, read_through
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction

QUERYING_TURNS = 3
"""The author may put the storyline off this many times, to see what its queries give."""
MOST_TURNS = QUERYING_TURNS + 2
"""After those come the draft, and the storyline that reviews it."""
TURN_TOKENS = 8000
"""A turn takes about this much beside its evidence."""


def storyline_step(work: Work, material: Material, words: int) -> Checkpoint:
    """Settle the storyline of a report of about `words`. A rewriting reads and queries nothing."""
    is_new = not material.original
    tables = TablesAtHand(work.context)
    if is_new:
        tables = tables_for_writing(work, work.report.topic, material.needed)
    look_up = SourceLookUp(work)
    found: list[SavedPassage] = []
    storyline, outcome = Storyline(), Outcome()
    wants_draft = is_new and work.report.effort.drafts
    for number in range(MOST_TURNS):
        may_draft = wants_draft and number < MOST_TURNS - 1
        turn = StorylineTurn(
            may_read=is_new and number == 0 and can_afford_reading(work),
            may_draft=may_draft and _has_room_for_draft(work, material),
            draft=storyline.draft,
            tables=tables,
            may_wait=number < QUERYING_TURNS and _can_afford_two_turns(work, material),
            failures=outcome.failures,
        )
        passages = {passage.id: passage for passage in found} | work.passages
        author = Author(work.writer, passages, storyline.conversation)
        latest = settle_storyline(author, material, words, turn)
        if latest.draft:  # The author's conversation goes on as if someone else had written it.
            wants_draft = False
            latest = latest._replace(conversation=storyline.conversation)
        if storyline.findings.storyline and not latest.findings.storyline:
            storyline = latest._replace(findings=storyline.findings)
        else:
            storyline = latest
        outcome = tables.run(latest.statements)
        read = read_through(work, latest.to_read, tables)
        new = [*read, *tables.thinned(look_up.find(latest.phrases))]
        found += [*new, *outcome.results]
        if not latest.is_put_off and not (outcome.failures and turn.may_wait):
            break
        # A draft cites passages by their places, which only what comes last leaves as they were.
        first, last = ((), outcome.results) if latest.draft else (outcome.results, ())
        material = replace(
            material,
            needed=[*first, *material.needed],
            background=[*material.background, *new, *last],
        )
    findings = replace(storyline.findings, looked_up=[passage.id for passage in found])

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(found)
        transaction.set_run(work.run.id, findings=findings)
        transaction.save_conversation(work.run.id, storyline.conversation)

    return checkpoint


def _has_room_for_draft(work: Work, material: Material) -> bool:
    """A draft is of use only in a conversation that can go on, and be paid for."""
    fits = _size_of_turn(material) + 2 * TURN_TOKENS <= WHOLE_CONTEXT
    return fits and _can_afford_two_turns(work, material)


def _can_afford_two_turns(work: Work, material: Material) -> bool:
    allowance = work.context.allowance
    return allowance is None or allowance >= 3 * _size_of_turn(material)


def _size_of_turn(material: Material) -> int:
    evidence = dict.fromkeys([*material.needed, *material.background])
    return sum(map(size_of, evidence)) + TURN_TOKENS
