"""The step in which the author reads on, queries the tables, settles the storyline and drafts."""

from dataclasses import replace

from deep_research.core.depth import TOKENS_PER_WORD, units_per_word
from deep_research.core.records import SavedPassage
from deep_research.research.prompts import WHOLE_CONTEXT, size_of
from deep_research.research.tables_at_hand import Outcome, TablesAtHand
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.lengths import DRAFT_TOKENS, LEAST_DRAFT_TOKENS, longest_draft
from deep_research.research.writing.storyline import Storyline, StorylineTurn, settle_storyline
from deep_research.runs.given_tables import tables_for_writing
from deep_research.runs.run_kind import Checkpoint
from deep_research.runs.sources_read import SourceLookUp, can_afford_reading, read_through
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction

QUERYING_TURNS = 3
"""The author may put the storyline off this many times, to see what its queries give."""
TURN_TOKENS = 8000
"""A turn takes about this much beside its evidence."""


def storyline_step(work: Work, material: Material, words: int) -> Checkpoint:
    """Settle the storyline of a report of about `words`. A rewriting reads and queries nothing."""
    is_new = not material.original
    tables = TablesAtHand(work.context)
    if is_new:
        tables = tables_for_writing(work, work.report.topic, material.needed)
    wants_drafts = is_new and _wants_drafts(work)
    look_up = SourceLookUp(work)
    found: list[SavedPassage] = []
    storyline, outcome = Storyline(), Outcome()
    draft, shown, before_draft = "", list[int](), None
    for number in range(QUERYING_TURNS + 1):
        turn = StorylineTurn(
            may_read=is_new and number == 0 and can_afford_reading(work),
            may_draft=wants_drafts and not draft and _has_room_for_drafts(work, material),
            tables=tables,
            may_wait=number < QUERYING_TURNS and _can_afford_two_turns(work, material),
            failures=outcome.failures,
        )
        passages = {passage.id: passage for passage in found} | work.passages
        before = storyline.conversation
        latest = settle_storyline(Author(work.writer, passages, before), material, words, turn)
        if latest.draft and latest.conversation:
            draft, shown, before_draft = latest.draft, [*latest.conversation.passage_ids], before
        if storyline.findings.storyline and not latest.findings.storyline:
            storyline = storyline._replace(conversation=latest.conversation)
        else:
            storyline = latest
        outcome = tables.run(latest.statements)
        read = read_through(work, latest.to_read, tables)
        new = [*read, *tables.thinned(look_up.find(latest.phrases))]
        found += [*new, *outcome.results]
        if not (latest.is_put_off or (outcome.failures and turn.may_wait)):
            break
        material = replace(
            material,
            needed=[*outcome.results, *material.needed],
            background=[*material.background, *new],
        )
    looked_up = [passage.id for passage in found]
    findings = replace(storyline.findings, looked_up=looked_up, draft=draft, shown=shown)
    # The author goes on from before a draft, which it is then given as someone else's.
    conversation = before_draft if draft else storyline.conversation

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(found)
        transaction.set_run(work.run.id, findings=findings)
        transaction.save_conversation(work.run.id, conversation)

    return checkpoint


def _wants_drafts(work: Work) -> bool:
    report = work.report
    asked_tokens = (report.words or 0) / units_per_word(report.language) * TOKENS_PER_WORD
    fits_one_reply = max(asked_tokens, LEAST_DRAFT_TOKENS) <= longest_draft(report)
    # Sections that are to be written at the same time can't come from one reply.
    return report.effort.drafts > 0 and fits_one_reply and work.settings.parallel_sections == 1


def _has_room_for_drafts(work: Work, material: Material) -> bool:
    fits = _size_of_turn(material) + 2 * DRAFT_TOKENS <= WHOLE_CONTEXT
    return fits and _can_afford_two_turns(work, material)


def _can_afford_two_turns(work: Work, material: Material) -> bool:
    allowance = work.context.allowance
    return allowance is None or allowance >= 3 * _size_of_turn(material)


def _size_of_turn(material: Material) -> int:
    evidence = dict.fromkeys([*material.needed, *material.background])
    return sum(map(size_of, evidence)) + TURN_TOKENS
