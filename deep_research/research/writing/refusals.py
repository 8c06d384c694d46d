"""Tells a section from a refusal or a stump, before it can take the place of good text."""

from functools import partial
from typing import Literal

from deep_research.core.records import Section
from deep_research.errors import ResearchError
from deep_research.evidence.text import count_tokens, shorten
from deep_research.messages import Message
from deep_research.prose import SectionReply, sentences_of
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import Prompt, object_of, prompt
from deep_research.research.replies import UnusableReplyError, json_in

Purpose = Literal["report", "change", "answer"]
"""A text is for a new report, for a change to a finished one, or for a question."""
SHORT = 400
"""A short reply has fewer tokens than this."""
LEAST_CITED = 0.25
"""In an ordinary section, at least this share of the text is in sentences that cite."""
SCHEMA = object_of(reply={"type": "string", "enum": ["unsure", "section", "refusal"]})


def reject_stump(section: Section, body: SectionReply, cut: bool, words: int) -> None:
    """Raise UnusableReplyError for a reply that was cut off early, or has lost every citation.

    `section` has the old text, if there is any, and `words` is the length that was asked for.
    """
    expected = count_tokens(" ".join(sentences_of(section.text))) if section.text else words // 2
    if cut and count_tokens(_text_of(body)) < expected:
        raise UnusableReplyError(Message("reply_stump"))
    cited = any(claim.passage_ids for claim in section.claims) if section.text else section.research
    if cited and not _cites(body):
        raise UnusableReplyError(Message("reply_cites_nothing"))


def reject_refusal(
    caller: ModelCaller, section: Section, body: SectionReply, words: int, purpose: Purpose
) -> None:
    """Raise UnusableReplyError if the model, when asked, says that an odd reply is a refusal.

    A user may well ask for one sentence, so shortness alone only raises the question.
    """
    if _is_ordinary(section, body, words, purpose):
        return
    verdict = _judge(caller, section, shorten(_with_headers(body), SHORT * 2), purpose)
    needs_a_yes = purpose == "change" and not _cites(body) and count_tokens(_text_of(body)) < SHORT
    if verdict == "refusal" or (verdict != "section" and needs_a_yes):
        raise UnusableReplyError(Message("reply_refusal"))


def _is_ordinary(section: Section, body: SectionReply, words: int, purpose: Purpose) -> bool:
    """Tell whether the reply is about as long as the `words` asked for, and cites as is usual."""
    size = count_tokens(_text_of(body))
    if size >= SHORT and purpose == "report" and not section.research:
        return True  # A summary or a plan may cite little.
    cited = count_tokens(" ".join({entry.text for entry in body.sentences if entry.cited}))
    return size >= min(words // 2, SHORT) and cited >= size * LEAST_CITED


def _text_of(body: SectionReply) -> str:
    """Return each sentence once, since a model that loops has said no more by it."""
    return " ".join(dict.fromkeys(sentence.text for sentence in body.sentences))


def _with_headers(body: SectionReply) -> str:
    """Return each sentence once on a line of its own, with a table's header above its rows."""
    entries = (entry for sentence in body.sentences for entry in (sentence.header, sentence))
    return "\n".join(dict.fromkeys(entry.text for entry in entries if entry))


def _cites(body: SectionReply) -> bool:
    return any(sentence.cited for sentence in body.sentences)


def _judge(caller: ModelCaller, section: Section, text: str, purpose: Purpose) -> object:
    report = caller.context.report
    build = partial(
        prompt, "refusal", report, schema=SCHEMA, section=section, text=text, purpose=purpose
    )

    def read(reply: Reply, _: Prompt) -> object:
        return json_in(reply, "reply")["reply"]

    try:
        return caller.ask(build, read, room=SHORT * 2, reply_tokens=20)
    except ResearchError:
        return "unsure"
