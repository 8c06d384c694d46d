"""Asks a model until it gives a usable reply, and never pays for the same reply twice."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from itertools import count
from typing import TypeVar

from deep_research.core.hashing import key_of
from deep_research.core.records import SavedPassage, Usage
from deep_research.core.templates import render
from deep_research.errors import ContentRefusedError, PromptTooLongError, ResearchError
from deep_research.evidence.text import clean
from deep_research.messages import Message
from deep_research.providers.interfaces import ChatModel, Reply
from deep_research.research.context import Context
from deep_research.research.prompts import WHOLE_CONTEXT, Prompt, prompt
from deep_research.research.replies import UnusableReplyError

Value = TypeVar("Value")
Build = Callable[[int], Prompt]
"""A builder makes a prompt with about the given number of tokens of material."""
TRIES = 3
SMALLEST_ROOM = 150
SMALLEST_CONTEXT = 2000
"""A server that reports fewer prompt tokens than this miscounts, and has not cut the prompt."""
ESTIMATE_MARGIN = 1.25
"""Real tokenisers need up to a quarter more than `count_tokens` says."""
REFUSALS = {"too long": PromptTooLongError, "refused": ContentRefusedError}
BUDGET_WARNING = Message("budget_limited")


class OverBudgetError(ResearchError):
    """The step's allowance has no room for a call that it can do without."""


class ModelCaller:
    """Makes one step's calls to one model, within the step's allowance of tokens."""

    def __init__(self, context: Context, model: ChatModel) -> None:
        self.context = context
        self._model = model
        self.refused: set[str] = set()
        """The provider's moderation will not look at the sources with these URLs."""
        self._largest_room = WHOLE_CONTEXT

    @property
    def left(self) -> int | None:
        return self.context.allowance

    def twin(self) -> "ModelCaller":
        """Return a caller for another thread, whose prompts must not depend on this one's calls."""
        return ModelCaller(self.context, self._model)

    def permitted(self, passages: Iterable[SavedPassage]) -> list[SavedPassage]:
        return [passage for passage in passages if passage.url not in self.refused]

    def inherit_refusals(self, urls: Iterable[str]) -> None:
        """Leave out the sources that were refused in an earlier step, unless this is a fresh try."""
        if not self._round:
            self.refused.update(urls)

    def forget_refusals(self) -> None:
        """Have a rerun of the step send again what moderation refused, since that may have passed."""
        self.context.journal.put(key_of("refusals forgotten", self._round), True)

    @property
    def _round(self) -> int:
        """Count how often the step has forgotten its refusals."""
        journal = self.context.journal
        return next(n for n in count() if not journal.get(key_of("refusals forgotten", n)))

    def _spend(self, tokens: int) -> None:
        if self.context.allowance is not None:
            self.context.allowance -= tokens

    def ask(
        self,
        build: Build,
        read: Callable[[Reply, Prompt], Value],
        *,
        room: int,
        reply_tokens: int,
        vital: bool = False,
        max_tokens: int | None = None,
    ) -> Value:
        """Return what `read` makes of the first usable reply, or raise ResearchError.

        A `vital` call then fails its step, so resuming gets fresh tries; any other fails the same
        way when it is replayed. Under a budget, the prompt shrinks until a reply of `reply_tokens`
        fits. `max_tokens` takes the place of the report's.
        """
        journal = self.context.journal
        max_tokens = max_tokens or self.context.report.chosen.max_tokens
        room = min(room, self._largest_room)
        # Only the last is cached: a caller may note what went into the prompt that it built last.
        build = lru_cache(1)(build)
        question, run = key_of(self._model.name, build(room).text), 0
        while journal.get(key_of("given up", question, run)):
            run += 1
        unusable, problem, sources_cleared = 0, Message("reply_empty"), False
        while unusable < TRIES and room >= SMALLEST_ROOM:
            asked, room, limit = self._afford(build, room, reply_tokens, vital)
            again = render("prompts/again.j2", problem=str(problem)) if unusable else ""
            sent = replace(asked, text=asked.text + again) if again else asked
            try:
                reply = self._call(sent, min(max_tokens, limit), (run, unusable))
                return read(reply, asked)
            except UnusableReplyError as error:
                unusable, problem = unusable + 1, error.message
            except PromptTooLongError as error:
                # A context window has to hold the reply as well.
                room = self._largest_room = min(room, sent.size) // 2
                max_tokens = min(max_tokens, max(max_tokens // 2, reply_tokens))
                problem = Message("prompt_never_fits", cause=error.message)
                self.context.warn(Message("small_context", model=self._model.name))
            except ContentRefusedError as error:
                problem = Message("request_refused", cause=error.message)
                build.cache_clear()
                if sources_cleared or not self._drop_refused(list(asked.passages.values())):
                    sources_cleared = True
                    room = min(room, sent.size) // 4
        if vital:
            journal.put(key_of("given up", question, run), True)
            self.forget_refusals()
        if problem.id in ("reply_not_json", "reply_not_a_list"):  # These are worded for the model.
            problem = Message("reply_wrong_form")
        raise ResearchError(Message("no_usable_answer", model=self._model.name, why=problem))

    def _afford(
        self, build: Build, room: int, reply_tokens: int, vital: bool
    ) -> tuple[Prompt, int, int]:
        """Return the largest affordable prompt, its room, and the limit on its reply."""
        while True:
            asked = build(room)
            if self.left is None:
                return asked, room, WHOLE_CONTEXT
            size = asked.size
            limit = self.left - round(size * ESTIMATE_MARGIN) - 50
            if limit >= reply_tokens:
                return asked, room, limit
            self.context.warn(BUDGET_WARNING)
            if room <= SMALLEST_ROOM:
                if vital:  # Later steps get less, which is better than a report with a hole.
                    return asked, room, max(min(limit, reply_tokens), 200)
                raise OverBudgetError(BUDGET_WARNING)
            room = max(min(room, size) * 7 // 8, SMALLEST_ROOM)

    def _call(self, asked: Prompt, max_tokens: int, attempt: tuple[int, int]) -> Reply:
        journal = self.context.journal
        key = key_of("model", self._model.name, *asked.earlier, asked.text, max_tokens, attempt)
        saved = journal.get(key)
        while saved and saved.get("error") == "refused" and saved.get("round", 0) < self._round:
            key = key_of(key, "again")
            saved = journal.get(key)
        if saved is None:
            journal.before_call()
            try:
                reply = self._model.complete(
                    asked.text, max_tokens=max_tokens, json=asked.json, earlier=asked.earlier
                )
                saved, usage = asdict(reply), reply.usage
            except (PromptTooLongError, ContentRefusedError) as error:
                kind = next(name for name, cls in REFUSALS.items() if isinstance(error, cls))
                saved = {"error": kind, "message": error.message.to_json(), "round": self._round}
                usage = Usage()
            journal.put(key, saved, usage)
        if "error" in saved:
            raise REFUSALS[saved["error"]](Message.from_json(saved["message"]))
        reply = Reply(clean(saved["text"]), saved["cut"], Usage(**saved["usage"]))
        self._spend(reply.usage.tokens)
        # No tokeniser needs less than half our estimate.
        if 0 < reply.usage.prompt_tokens < asked.size // 2 - 100:
            self.context.warn(cut_short := Message("prompts_cut_short", model=self._model.name))
            if reply.usage.prompt_tokens >= SMALLEST_CONTEXT:
                raise PromptTooLongError(cut_short)
        return reply

    def _drop_refused(self, passages: Sequence[SavedPassage]) -> bool:
        """Find a source that sets moderation off, by showing it halves of the evidence."""
        urls = list(dict.fromkeys(passage.url for passage in self.permitted(passages)))
        # A provider that refuses even a probe with no evidence says nothing about any source.
        if not urls or self._accepts(passages) or not self._accepts([]):
            return False
        if len(urls) == 1:
            self.refused.add(urls[0])
            self.context.warn(Message("source_refused", url=urls[0]))
            return True
        halves = urls[: len(urls) // 2], urls[len(urls) // 2 :]
        # One culprit at a time: there is rarely a second, and the real call shows if there is.
        return any(self._drop_refused([p for p in passages if p.url in half]) for half in halves)

    def _accepts(self, passages: Sequence[SavedPassage]) -> bool:
        probe = prompt("probe", self.context.report, 0, passages=dict(enumerate(passages, 1)))
        try:
            self._call(probe, 16, (0, 0))
        except (ContentRefusedError, PromptTooLongError):
            return False
        return True
