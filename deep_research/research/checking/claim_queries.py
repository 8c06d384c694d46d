"""Runs the queries with which the checker answers claims, and has their claims cite the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from deep_research.core.records import Claim, SavedPassage
from deep_research.core.tables import QueryResult
from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.claims.sentence_spans import spans_of
from deep_research.messages import Message
from deep_research.prose import Entry
from deep_research.prose.atoms import Atom
from deep_research.research.checking.claim_batches import ClaimToJudge
from deep_research.research.checking.result_figures import is_typed_in, states_a_value, values_for
from deep_research.research.checking.verdicts import Judgement, cited_by, unfound_figures
from deep_research.research.context import Context
from deep_research.research.tables import NamedTable, QueryFailure, ReportTables

MOST_QUERIES = 2
"""The checker may mend a claim's query once, after it has seen the error or the result."""
NOT_ITS_TABLE = "It reads no table of a source that this claim cites, so it can bear nothing out."

Judgements = dict[Entry, Judgement | Message]
Ask = Callable[[Sequence[ClaimToJudge]], Judgements]


class ClaimQueries:
    """Holds the tables of one check, so that they keep their names from call to call."""

    def __init__(self, context: Context, request: str) -> None:
        self._tables = ReportTables(context)
        self._request = request
        self.asked: dict[Entry, ClaimToJudge] = {}
        """This has each claim as the checker last saw it."""

    def tables_behind(self, passages: Sequence[SavedPassage]) -> list[NamedTable]:
        """Return the tables of the passages' sources, and of those that a result drew on."""
        self._tables.add_sources_of(passages)
        sources = {passage.source_id for passage in passages}
        sources |= {used.source_id for p in passages if p.result for used in p.result.tables}
        return [table for table in self._tables.named.values() if table.source_id in sources]

    def judgements(self, claims: Sequence[ClaimToJudge], ask: Ask) -> Judgements:
        """Ask about the claims, and again about those whose query gave something to look at."""
        found: Judgements = {}
        while claims:
            self.asked |= {claim.entry: claim for claim in claims}
            said = ask(claims)
            steps = {claim.entry: self._after(claim, said[claim.entry]) for claim in claims}
            claims = [step for step in steps.values() if isinstance(step, ClaimToJudge)]
            found |= {e: step for e, step in steps.items() if not isinstance(step, ClaimToJudge)}
        return found

    def _after(
        self, claim: ClaimToJudge, said: Judgement | Message
    ) -> Judgement | Message | ClaimToJudge:
        """Return the claim's last word, or the claim as it is to be asked about again."""
        if isinstance(said, Message) or not (self._tables and (claim.passages or claim.tables)):
            return said
        said = replace(said, result=claim.result)
        shown = claim.result and claim.result.result
        if not said.sql or (shown and shown.query == said.sql):
            return said
        # A claim that was passed together with a query was passed on trust, which is not enough.
        unanswered = said if said.verdict == "unsupported" else Message("claim_query_failed")
        if claim.queries == MOST_QUERIES:
            return unanswered
        outcome = self._run(said.sql, claim)
        again = replace(claim, queries=claim.queries + 1, problem="", failure=None)
        if isinstance(outcome, QueryFailure):
            return unanswered if claim.failure else replace(again, failure=outcome)
        if outcome in claim.passages:
            return replace(said, result=outcome)
        if self._figures_settle(claim.entry, said, outcome):
            rows = [span for span in spans_of(outcome.text) if outcome.text[span[0]] == "|"]
            return replace(said, result=outcome, quotes=tuple((outcome.id, *row) for row in rows))
        passages = [outcome, *(p for p in claim.passages if p != claim.result)]
        missing = unfound_figures(claim.entry, passages, self._request)
        return replace(again, result=outcome, passages=passages, missing=missing)

    def _run(self, query: str, claim: ClaimToJudge) -> SavedPassage | QueryFailure:
        [outcome] = self._tables.run([query])
        if isinstance(outcome, QueryFailure):
            return outcome
        assert outcome.result
        own = {table.name for table in claim.tables}
        if own.isdisjoint(used.name for used in outcome.result.tables):
            return QueryFailure(query, NOT_ITS_TABLE)
        return replace(outcome, cited_as=_cited_as(outcome, claim.passages))

    def _figures_settle(self, entry: Entry, said: Judgement, passage: SavedPassage) -> bool:
        """Tell whether the result is one amount, which is all that the checker waited for.

        Among several values, only a reader can tell which is whose. Nor can code read a name, a
        rank, a fall or a gap in the data.
        """
        result = passage.result
        assert result
        cells = [cell for row in result.rows for cell in row]
        is_one_amount = len(cells) == 1 and cells[0].replace(".", "", 1).isdecimal()
        return (
            (said.verdict == "supported" and said.about != "rank")
            and (is_one_amount and not result.left_out and not result.withheld)
            and states_a_value(entry, passage)
            and not unfound_figures(entry, [passage], self._request)
        )


def with_result(
    claim: Claim, entry: Entry, said: Judgement, cited: Sequence[SavedPassage]
) -> Claim:
    """Have the claim rest on the checker's result, and tell the reader of a failed one what is right."""
    if said.result:
        ids = dict.fromkeys([said.result.id, *claim.passage_ids])
        claim = replace(claim, passage_ids=tuple(ids))
    elif not (claim.reason and claim.reason.id == "claim_figures_missing"):
        return claim
    results = [p.result for p in ([said.result] if said.result else cited) if p.result]
    if claim.verdict != "unsupported" or len(results) != 1 or not results[0].rows:
        return claim
    values = values_for(entry, results[0])
    why = _without_thresholds(claim.reason, results[0]) if claim.reason else ""
    return replace(claim, reason=Message("claim_table_gives", why=why, values=values))


def _without_thresholds(reason: Message, result: QueryResult) -> Message:
    """Blame a wrong count alone, and not the threshold that it was rightly asked on."""
    figures = reason.values.get("figures")
    if reason.id != "claim_figures_missing" or not isinstance(figures, tuple):
        return reason
    wrong = tuple(
        written
        for written in figures
        if not any(is_typed_in(figure, result) for figure in find_figures(str(written)))
    )
    return Message(reason.id, figures=wrong) if wrong else reason


def cite_result(entry: Entry, passage: Callable[[int], SavedPassage]) -> None:
    """Put the result that the entry's claim has gained into the citation that vouches for the entry.

    A row that rests on its lead gets no citation of its own, or the other rows would lose the lead's.
    An entry that cited nothing gains a citation.
    """
    claim, holder = entry.claim, entry if entry.cited else entry.lead
    new = [n for n in claim.passage_ids if n not in cited_by(entry)] if claim else []
    if not new:
        return
    if not (holder and cited_by(entry)):
        entry.cells[-1].append(Atom("", 0, "citation", tuple(new)))
        return
    places = [(cell, n) for cell in holder.cells for n, atom in enumerate(cell) if atom.ids]
    url = passage(new[0]).url
    own = [(cell, n) for cell, n in places if any(passage(i).url == url for i in cell[n].ids)]
    for cell, n in own or places[-1:]:
        cell[n] = cell[n]._replace(ids=(*new, *cell[n].ids))
    if holder is not entry and holder.claim:
        holder.claim = replace(holder.claim, passage_ids=holder.cited)


def _cited_as(result: SavedPassage, cited: Sequence[SavedPassage]) -> str:
    """Return what a checked draft calls the result's source."""
    return next((passage.cited_as for passage in cited if passage.url == result.url), "")
