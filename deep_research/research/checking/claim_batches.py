"""Asks a model about many sentences, in calls that go side by side, and reads its replies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeVar, get_args

from deep_research.core.hashing import key_of
from deep_research.core.records import ClaimVerdict, Quote, SavedPassage
from deep_research.errors import ConfigError, ResearchError, TransientError
from deep_research.evidence.claims.quotations import missing_quotations
from deep_research.evidence.claims.sentence_spans import spans_of, with_context
from deep_research.evidence.text import count_tokens, one_line, shorten
from deep_research.messages import Message
from deep_research.prose import Entry
from deep_research.prose.marks import brackets
from deep_research.prose.scope import labels_of
from deep_research.providers.interfaces import Reply
from deep_research.research.checking.verdicts import Judgement, cited_by
from deep_research.research.checking.whole_tables import WHOLE, few_rows
from deep_research.research.model_calls import ModelCaller, OverBudgetError
from deep_research.research.parallel import each
from deep_research.research.prompts import INTEGER, TAG_TOKENS, TEXT, Prompt, object_of, prompt
from deep_research.research.replies import UnusableReplyError, by_id, lines_in, numbers_in
from deep_research.research.tables import NamedTable, QueryFailure, describe

Value = TypeVar("Value")
Shown = Mapping[int, SavedPassage]
Read = Callable[["ClaimToJudge", dict[str, Any], Shown], Value | None]
ROOM = 12_000
PER_CALL = 7
"""A reply takes longer the more it covers. Each call repeats the instructions, mostly cached."""
RIVALS = 2
SECTION_TOKENS = 2500
QUERY_TOKENS = 30
"""This is the room for a query, on average over claims of which most need none."""
PATIENCE = 5
"""A check makes this many attempts. Nothing waits on it, so it outlasts more faults than a search."""


@dataclass(frozen=True)
class ClaimToJudge:
    """This is a sentence that the model is asked about, with what it needs to see for that."""

    entry: Entry
    passages: Sequence[SavedPassage]
    before: Entry | None = None
    """The sentence before it says what "it" and "this" refer to."""
    missing: Sequence[str] = ()
    """Code can't find these figures in the passages."""
    rivals: Callable[[], Sequence[SavedPassage]] = tuple
    """Passages that may disagree are looked for only when a call still has a place for one."""
    problem: str = ""
    elsewhere: Sequence[str] = ()
    """These sentences of other sections have passed their check."""
    tables: Sequence[NamedTable] = ()
    """The checker may query these tables of the passages' sources."""
    queries: int = 0
    """This many of the checker's queries have been run for the sentence."""
    result: SavedPassage | None = None
    """The last that worked gave this, which is among the `passages`."""
    failure: QueryFailure | None = None


@dataclass(frozen=True)
class _Task:
    template: str
    item: Callable[[Sequence[ClaimToJudge]], Mapping[str, Any]]
    """This gives the schema of one item of the reply, for a call about these claims."""
    result_tokens: int
    section: Sequence[Entry] = ()


class ClaimBatches:
    def __init__(self, caller: ModelCaller, request: str, optional: bool = False) -> None:
        self._caller, self._request, self._optional = caller, request, optional
        self._context = caller.context

    def verdicts(
        self, claims: Sequence[ClaimToJudge], section: Sequence[Entry]
    ) -> dict[Entry, Judgement | Message]:
        """Return each sentence's judgement, or why it has none. `section` is the text around them."""
        # Most answers are a verdict and a pointer. A budget can't keep room for a reason for each.
        result_tokens = 45 if self._caller.left is None else 25
        result_tokens += QUERY_TOKENS if any(claim.tables for claim in claims) else 0
        return self._ask(_Task("check", _checked, result_tokens, section), claims, _judgement)

    def repairs(self, claims: Sequence[ClaimToJudge]) -> dict[Entry, tuple[str, Shown]]:
        """Return the repairs that were offered, each with the passages whose ids it cites."""

        def read(_: ClaimToJudge, item: dict[str, Any], shown: Shown) -> tuple[str, Shown]:
            return str(item.get("sentence") or ""), shown

        task = _Task("repair", lambda _: object_of(id=INTEGER, sentence=TEXT), 130)
        results = self._ask(task, claims, read)
        return {e: a for e, a in results.items() if not isinstance(a, Message) and a[0].strip()}

    def _ask(
        self, task: _Task, claims: Sequence[ClaimToJudge], read: Read[Value]
    ) -> dict[Entry, Value | Message]:
        # Under a budget there is one call at a time: it is cheaper, and what is left is known.
        calls = 1 if self._caller.left is not None else -(-len(claims) // PER_CALL)
        shares = [
            claims[len(claims) * n // calls : len(claims) * (n + 1) // calls] for n in range(calls)
        ]
        found = each(lambda share: self._ask_in_turn(task, share, read), shares)
        return {entry: result for results in found for entry, result in results.items()}

    def _ask_in_turn(
        self, task: _Task, claims: Sequence[ClaimToJudge], read: Read[Value]
    ) -> dict[Entry, Value | Message]:
        """Make one call, or more if the model's context is small or the model passes claims over."""
        caller, journal = self._caller.twin(), self._context.journal
        results: dict[Entry, Value | Message] = {}
        passed_over: set[Entry] = set()
        while waiting := [claim for claim in claims if claim.entry not in results]:
            given_up = key_of("given up", task.template, [q.entry.text for q in waiting])
            try:
                if saved := journal.get(given_up):
                    raise ResearchError(Message.from_json(saved))
                for entry, result in self._call(caller, task, waiting, read).items():
                    if result or entry in passed_over:
                        results[entry] = result or Message("claim_no_answer")
                    passed_over.add(entry)
            except TransientError as error:
                if not self._context.gives_up_on(error, PATIENCE):
                    raise
                journal.put(given_up, error.message.to_json())
            except (ResearchError, ConfigError) as error:
                if isinstance(error, ConfigError) and not self._optional:
                    raise
                if not isinstance(error, OverBudgetError):
                    self._context.warn(Message("claims_unchecked", why=error.message))
                results |= dict.fromkeys((q.entry for q in waiting), _why_unchecked(error))
        return results

    def _call(
        self, caller: ModelCaller, task: _Task, waiting: Sequence[ClaimToJudge], read: Read[Value]
    ) -> dict[Entry, Value | Message | None]:
        """Return a result, or None, for each of the first claims."""
        report = self._context.report
        most = min(report.chosen.max_tokens, caller.left // 3 if caller.left else ROOM)
        waiting = waiting[: max(most // task.result_tokens - 1, 1)]
        asked: list[ClaimToJudge] = []

        def build(room: int) -> Prompt:
            for_tables = room // 3 if any(claim.tables for claim in waiting) else 0
            asked[:], passages = _fitting(waiting, room - for_tables, rivals=caller.left is None)
            shown = dict(enumerate(caller.permitted(passages), 1))
            built = prompt(
                task.template,
                report,
                room,
                passages=_numbered(shown) if task.template == "check" else shown,
                # It has no ids or counts, so that it is part of the prefix that calls share.
                schema=object_of(claims={"type": "array", "items": task.item(asked)}),
                claims=[_shown(asked, place, shown) for place in range(len(asked))],
                request=shorten(self._request, room // 4),
                section=shorten(_around(asked, task.section), min(room // 4, SECTION_TOKENS)),
                code=shorten(_code_beside(asked), room // 8),
                elsewhere=shorten(_elsewhere(asked), room // 8),
                described=describe(_tables_of(asked, caller), for_tables),
                queries_uncited=any(claim.tables and not claim.passages for claim in asked),
                lack_quoted_words=_lack_quoted_words(asked),
                may_be_partial=_may_be_partial(asked),
                failures=list(dict.fromkeys(claim.failure for claim in asked if claim.failure)),
            )
            return replace(built, passages=shown)

        def results(reply: Reply, built: Prompt) -> dict[Entry, Value | Message | None]:
            items = by_id(reply, "claims")
            found: dict[Entry, Value | Message | None] = {
                claim.entry: read(claim, items.get(number, {}), built.passages)
                for number, claim in enumerate(asked, 1)
            }
            if not any(found.values()):
                raise UnusableReplyError(Message("reply_no_verdicts"))
            for claim in asked:
                if refused := [p.url for p in claim.passages if p.url in caller.refused]:
                    found[claim.entry] = Message("source_refused", url=refused[0])
            return found

        reply_tokens = task.result_tokens * len(waiting) + 20
        return caller.ask(build, results, room=ROOM, reply_tokens=reply_tokens)


def _checked(asked: Sequence[ClaimToJudge]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "id": INTEGER,
        "verdict": {"enum": ["unsupported", "supported", "analysis"]},
        "at": {"type": "array", "items": INTEGER},
        **dict.fromkeys(("formula", "why", "find", "conflict"), TEXT),
    }
    # These only excuse a figure that code misses, and most calls have none.
    if any(claim.missing for claim in asked):
        fields |= {name: {"type": "array", "items": TEXT} for name in ("worded", "proposed")}
        if any(passage.result for claim in asked for passage in claim.passages):
            fields["conditions"] = {"type": "array", "items": TEXT}
    if _lack_quoted_words(asked):
        fields["quoted"] = {"type": "array", "items": TEXT}
    required = ["id", "verdict"]
    if _may_be_partial(asked):
        fields["about"] = {"enum": ["other", "rows", *WHOLE]}
        required.append("about")
    if any(claim.tables for claim in asked):
        fields["sql"] = TEXT
    return object_of(**fields) | {"required": required}


def _lack_quoted_words(asked: Sequence[ClaimToJudge]) -> bool:
    """Tell whether a cited claim has words in quotation marks that its passages lack."""
    return any(
        claim.passages and missing_quotations(claim.entry.text, [p.text for p in claim.passages])
        for claim in asked
    )


def _may_be_partial(asked: Sequence[ClaimToJudge]) -> bool:
    """Tell whether a claim may be about more of a table than its passages show."""
    return any(claim.tables or few_rows(claim.passages) for claim in asked)


def _tables_of(asked: Sequence[ClaimToJudge], caller: ModelCaller) -> list[NamedTable]:
    """Return each of these claims' tables once, but for those that moderation has refused."""
    own = {table.name: table for claim in asked for table in claim.tables}
    return [table for table in own.values() if table.document.url not in caller.refused]


def _fitting(
    waiting: Sequence[ClaimToJudge], room: int, rivals: bool
) -> tuple[list[ClaimToJudge], list[SavedPassage]]:
    """Return as many of the first claims as fit with their passages, but at least one."""
    asked: list[ClaimToJudge] = []
    passages: dict[SavedPassage, None] = {}
    for claim in waiting:
        needed = [passage for passage in claim.passages if passage not in passages]
        room -= count_tokens(claim.entry.text) + TAG_TOKENS + sum(map(_size, needed))
        if room < 0 and asked:
            break
        asked.append(claim)
        passages |= dict.fromkeys(needed)
    others: dict[SavedPassage, None] = {}
    for claim in asked:
        if rivals and len(others) < RIVALS:
            others |= dict.fromkeys(p for p in claim.rivals() if p not in passages)
    for passage in others:
        if (room := room - _size(passage)) > 0:
            passages[passage] = None
    return asked, list(passages)


def _around(asked: Sequence[ClaimToJudge], section: Sequence[Entry]) -> str:
    """Return the section's text, if a sentence that cites nothing has to be seen in it."""
    entries = {claim.entry for claim in asked}
    whole = all(entry in entries or entry.is_heading for entry in section)
    cited = all(claim.passages for claim in asked)
    return "" if whole or cited else " ".join(entry.text for entry in section)


def _code_beside(asked: Sequence[ClaimToJudge]) -> str:
    return "\n\n".join(dict.fromkeys(code for claim in asked for code in claim.entry.code))


def _elsewhere(asked: Sequence[ClaimToJudge]) -> str:
    return "\n".join(dict.fromkeys(sentence for claim in asked for sentence in claim.elsewhere))


def _size(passage: SavedPassage) -> int:
    query = passage.result.query if passage.result else ""
    return count_tokens(passage.text) * 9 // 8 + count_tokens(query) + 2 * TAG_TOKENS


def _shown(asked: Sequence[ClaimToJudge], place: int, shown: Shown) -> dict[str, str]:
    claim, entry = asked[place], asked[place].entry
    ids = {passage.id: number for number, passage in shown.items()}

    def cite(cited: Sequence[int]) -> str:
        return brackets(ids[number] for number in cited if number in ids)

    previous = asked[place - 1].entry if place else None
    same_list = previous is not None and previous.lead is entry.lead
    before = claim.before if claim.before not in (previous, entry.lead, entry.header) else None
    return {
        "text": f"{entry.written(cite)} {'' if entry.cited else cite(cited_by(entry))}".strip(),
        "under": "" if previous and _under(previous) == _under(entry) else _under(entry),
        "lead": entry.lead.text
        if entry.lead and not same_list and entry.lead is not previous
        else "",
        "columns": entry.header.text if entry.header else "",
        "follows": before.text if before and not entry.header else "",
        "missing": "; ".join(claim.missing),
        "problem": claim.problem,
        "result": "failed" if claim.failure else cite([claim.result.id] if claim.result else []),
    }


def _under(entry: Entry) -> str:
    return " > ".join(label.text for label in labels_of(entry) if label is not entry.lead)


def _numbered(shown: Shown) -> dict[int, SavedPassage]:
    """Put a number before each sentence and row, counting on from passage to passage."""
    numbers, result = count(1), {}
    for key, passage in shown.items():
        starts = [start for start, _ in spans_of(passage.text)]
        parts = (passage.text[a:b] for a, b in zip(starts, [*starts[1:], None], strict=False))
        result[key] = replace(passage, text="".join(f"§{next(numbers)} {part}" for part in parts))
    return result


def _why_unchecked(error: ResearchError | ConfigError) -> Message:
    """Return the reason that a sentence's reader is given. The report's warning has the details."""
    if isinstance(error, OverBudgetError):
        return Message("claim_over_budget")
    if error.message.id == "no_usable_answer":
        return Message("claim_no_answer")
    return Message("claim_checker_failed")


def _judgement(claim: ClaimToJudge, item: dict[str, Any], shown: Shown) -> Judgement | None:
    verdict: Any = str(item.get("verdict")).strip(" .。").lower()
    if verdict == "unchecked" or verdict not in get_args(ClaimVerdict):
        return None
    formula = ";".join(lines_in(item.get("formula"), 20, 1000))
    worded, proposed, conditions = (
        lines_in(item.get(name), 20, 200) for name in ("worded", "proposed", "conditions")
    )
    why, conflict, find, about = (
        " ".join(lines_in(item.get(name), 1, 500)) for name in ("why", "conflict", "find", "about")
    )
    quotes = _quotes(claim, numbers_in(item.get("at")), shown)
    said = Judgement(verdict, quotes, formula, worded, proposed, why, one_line(conflict), find)
    said = replace(said, quoted=lines_in(item.get("quoted"), 20, 200))
    return replace(said, about=about.lower(), sql=_query_in(item), conditions=conditions)


def _query_in(item: Mapping[str, Any]) -> str:
    """Return the query as it was written, since a line break in it may end a comment."""
    sql = item.get("sql")
    sql = next(iter(sql), "") if isinstance(sql, list) else sql
    return sql.strip() if isinstance(sql, str) else ""


def _quotes(claim: ClaimToJudge, numbers: Sequence[int], shown: Shown) -> tuple[Quote, ...]:
    """Return the sentences that were pointed to, if they are in a passage that the claim cites."""
    sentences = dict(enumerate(((p, span) for p in shown.values() for span in spans_of(p.text)), 1))
    pointed = [sentences[number] for number in numbers if number in sentences]
    return tuple(
        (passage.id, *span)
        for passage in claim.passages
        for span in with_context(passage.text, [span for p, span in pointed if p == passage])
    )
