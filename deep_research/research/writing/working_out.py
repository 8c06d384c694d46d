"""Has the model query the report's tables, before it writes an answer or changes a section."""

from collections.abc import Sequence
from dataclasses import replace

from deep_research.core.conversation import Turn
from deep_research.core.records import SavedPassage
from deep_research.errors import ResearchError
from deep_research.evidence.text import shorten
from deep_research.messages import Message
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller, OverBudgetError
from deep_research.research.prompts import WHOLE_CONTEXT, Prompt, numbered, object_of, prompt
from deep_research.research.replies import json_in
from deep_research.research.tables_at_hand import STATEMENTS, Outcome, TablesAtHand

TURNS = 4
REPLY_TOKENS = 300
EVIDENCE_ROOM, TEXT_ROOM = 4000, 3000
LEAST_ALLOWANCE = 6000
"""A step with less than this keeps it for the writing."""


class Analyst:
    """`request` says what is about to be written, and `background` is the text that leads to it.

    The `evidence` shows what is known without a query, and what a condition may have to name.
    """

    def __init__(
        self,
        caller: ModelCaller,
        tables: TablesAtHand,
        request: str,
        background: str,
        evidence: Sequence[SavedPassage],
    ) -> None:
        self._caller, self._tables = caller, tables
        self._request, self._background, self._evidence = request, background, evidence
        self._turns: tuple[Turn, ...] = ()
        self._numbered: dict[int, SavedPassage] = {}
        self._results: list[SavedPassage] = []
        """The latest come first, since they may mend the earlier ones."""
        self._latest = Outcome()

    def work_out(self) -> list[SavedPassage]:
        """Run the model's queries until it has no more, and return their results.

        Under a budget, it stops once a third of the step's allowance is spent.
        """
        allowance = self._caller.left
        if not self._tables or (allowance is not None and allowance < LEAST_ALLOWANCE):
            return []
        room = WHOLE_CONTEXT if allowance is None else allowance // 4
        for _ in range(TURNS):
            try:
                statements = self._caller.ask(
                    self._prompt, self._read, room=room, reply_tokens=REPLY_TOKENS
                )
            except ResearchError as error:
                if not isinstance(error, OverBudgetError):
                    self._caller.context.warn(Message("tables_not_queried", cause=error.message))
                break
            self._latest = self._tables.run(statements)
            self._results[:0] = self._latest.results
            if not statements or (allowance and (self._caller.left or 0) < allowance * 2 // 3):
                break
        return self._results

    def _prompt(self, room: int) -> Prompt:
        """Go on with the conversation, or start it again if it is too long or was refused."""
        refused = self._caller.refused
        if self._turns and not refused:
            shown = dict(enumerate(self._latest.results, len(self._numbered) + 1))
            built = self._rendered(room, shown, goes_on=True)
            whole = replace(built, passages=self._numbered | shown, earlier=self._turns)
            if whole.size <= room:
                return whole
        evidence = numbered(self._tables.for_querying(self._evidence), EVIDENCE_ROOM).values()
        shown = numbered(self._caller.permitted([*self._results, *evidence]), room // 3)
        return self._rendered(room, shown, goes_on=False)

    def _rendered(self, room: int, shown: dict[int, SavedPassage], goes_on: bool) -> Prompt:
        offered = [] if goes_on else self._tables.offered(self._caller.refused)
        return prompt(
            "work_out",
            self._caller.context.report,
            room,
            passages=shown,
            schema=object_of(sql=STATEMENTS),
            goes_on=goes_on,
            described=self._tables.describe(offered, room // 2),
            failures=self._latest.failures,
            request=shorten(self._request, max(room // 4, 100)),
            background=shorten(self._background, min(room // 6, TEXT_ROOM)),
        )

    def _read(self, reply: Reply, asked: Prompt) -> list[str]:
        said = json_in(reply, "sql")
        self._turns, self._numbered = asked.answered(reply.text), dict(asked.passages)
        return self._tables.new_statements(said["sql"])
