"""Has the author find fault with a draft, and write a better report in the same reply.

In blind comparisons, a first draft scored no better than the model working alone. A report that was
planned in detail and written a section at a time scored worse: it repeats itself and holds fewer
facts. The draft is given as someone else's, since a model finds less fault with its own.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from deep_research.core.conversation import Conversation
from deep_research.core.depth import TOKENS_PER_WORD
from deep_research.core.records import SavedPassage
from deep_research.errors import ResearchError
from deep_research.prose.citations import BRACKETED
from deep_research.prose.length import count_words
from deep_research.providers.interfaces import Reply
from deep_research.research.prompts import WHOLE_CONTEXT, Prompt
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.draft_splitting import split_by_titles
from deep_research.research.writing.lengths import (
    fact_count,
    length_in_words,
    longest_draft,
    most_words,
)
from deep_research.research.writing.quoting import Numbering

LEAST_KEPT = 0.25
"""A section that shrinks below this share was declined, or put off with a word like "unchanged"."""


class Draft(NamedTuple):
    text: str
    shown: Sequence[SavedPassage]
    """It cites these passages by their places here, counting from 1."""


class Redraft(NamedTuple):
    texts: dict[int, str]
    """Each section's Markdown, by its id. A section that is missing is still to be written."""
    shown: Sequence[SavedPassage]
    """The texts cite these passages by their places here, counting from 1."""
    conversation: Conversation | None


class _PassagesLostError(Exception):
    """A prompt had to leave out passages, so the draft's citations would point at others."""


def improve(
    author: Author, first: Draft, found: Sequence[SavedPassage], words: int
) -> Redraft | None:
    """Write about `words`, also from what was `found` since. None means that no section came of it.

    Each review is of the draft before it. One that fails, or gives only a part, loses nothing.
    """
    report = author.caller.context.report
    reviews = report.effort.reviews
    best = _redraft(author, first, found, words, is_last=reviews == 1)
    for number in range(2, reviews + 1):
        if best is None or len(best.texts) < len(report.sections):
            break
        text = "\n\n".join(f"## {s.title}\n\n{best.texts[s.id]}" for s in report.sections)
        latest = _redraft(author, Draft(text, best.shown), found, words, is_last=number == reviews)
        if latest is None or _lacks_a_section(latest, best):
            break
        best = latest
    return best


def _lacks_a_section(new: Redraft, old: Redraft) -> bool:
    return any(
        len(new.texts.get(section_id, "")) < LEAST_KEPT * len(text)
        for section_id, text in old.texts.items()
    )


def _redraft(
    author: Author, draft: Draft, found: Sequence[SavedPassage], words: int, is_last: bool
) -> Redraft | None:
    report = author.caller.context.report
    most, reply_tokens = longest_draft(report), words * TOKENS_PER_WORD
    drafted = count_words(re.sub(BRACKETED, "", draft.text), report.language)

    def task(room: int, numbering: Numbering) -> dict[str, Any]:
        if [p.id for p in numbering.values()][: len(draft.shown)] != [p.id for p in draft.shown]:
            raise _PassagesLostError
        return {
            "draft": draft.text,
            "titles": [section.title for section in report.sections],
            "drafted": length_in_words(drafted, report.language),
            "length": length_in_words(most_words(words, report.language), report.language),
            "fact_count": fact_count(words),
            "is_last": is_last,
        }

    def read(reply: Reply, asked: Prompt) -> Redraft | None:
        texts = split_by_titles(reply.text, report.sections, reply.cut)
        written = [section for section in report.sections if section.id in texts]
        conversation = author.after(asked, reply.text, written)
        return Redraft(texts, list(asked.passages.values()), conversation) if texts else None

    if reply_tokens > most:
        return None
    build = partial(author.turn, "redraft", Material(draft.shown, found), task)
    try:
        return author.caller.ask(
            build, read, room=WHOLE_CONTEXT, reply_tokens=reply_tokens, max_tokens=most
        )
    except (ResearchError, _PassagesLostError):  # Each section's turn tries again, or says why not.
        return None
