"""Has the author find fault with a first draft, and write a better report in the same reply.

In blind comparisons, a first draft scored below the model working alone. So did a report that was
planned in detail and written a section at a time, which repeats itself and holds fewer facts. The
draft is given as someone else's, since a model finds less fault with what it knows for its own.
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
from deep_research.research.writing.lengths import length_in_words, longest_draft
from deep_research.research.writing.quoting import Numbering


class FirstDraft(NamedTuple):
    text: str
    shown: Sequence[SavedPassage]
    """It cites these passages by their places here, counting from 1."""


class SecondDraft(NamedTuple):
    texts: dict[int, str]
    """Each section's Markdown, by its id. A section that is missing is still to be written."""
    passage_ids: list[int]
    """The texts cite these passages by their places here, counting from 1."""
    conversation: Conversation | None


class _PassagesLostError(Exception):
    """A prompt had to leave out passages, so the first draft's citations would point at others."""


def write_second_draft(
    author: Author, first: FirstDraft, found: Sequence[SavedPassage], words: int
) -> SecondDraft | None:
    """Write about `words`, also from what was `found` since. None means that no section came of it."""
    report = author.caller.context.report
    most, reply_tokens = longest_draft(report), words * TOKENS_PER_WORD
    drafted = count_words(re.sub(BRACKETED, "", first.text), report.language)

    def task(room: int, numbering: Numbering) -> dict[str, Any]:
        if [p.id for p in numbering.values()][: len(first.shown)] != [p.id for p in first.shown]:
            raise _PassagesLostError
        return {
            "draft": first.text,
            "titles": [section.title for section in report.sections],
            "drafted": length_in_words(drafted, report.language),
            "length": length_in_words(words, report.language),
        }

    def read(reply: Reply, asked: Prompt) -> SecondDraft | None:
        texts = split_by_titles(reply.text, report.sections, reply.cut)
        written = [section for section in report.sections if section.id in texts]
        passage_ids = [passage.id for passage in asked.passages.values()]
        conversation = author.after(asked, reply.text, written)
        return SecondDraft(texts, passage_ids, conversation) if texts else None

    if reply_tokens > most:
        return None
    build = partial(author.turn, "second_draft", Material(first.shown, found), task)
    try:
        return author.caller.ask(
            build, read, room=WHOLE_CONTEXT, reply_tokens=reply_tokens, max_tokens=most
        )
    except (ResearchError, _PassagesLostError):  # Each section's turn tries again, or says why not.
        return None
