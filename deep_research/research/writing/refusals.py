"""Tells a section from a refusal or a stump, before it can take the place of good text."""

from functools import partial
from typing import Literal

from deep_research.core.records import Section
from deep_research.errors import ResearchError
from deep_research.evidence.text import count_tokens
from deep_research.messages import Message
from deep_research.prose import SectionReply, sentences_of
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import Prompt, object_of, prompt
from deep_research.research.replies import UnusableReplyError, json_in

Purpose = Literal["report", "change", "answer"]
"""A text is for a new report, for a change to a finished one, or for a question."""
SHORT = 400
"""No reply with more tokens than this is suspected of being a refusal."""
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
    caller: ModelCaller, section: Section, body: SectionReply, purpose: Purpose
) -> None:
    """Raise UnusableReplyError if the model, when asked, says that a short reply is a refusal.

    A user may well ask for one sentence, so shortness alone only raises the question.
    """
    text, cites = _text_of(body), _cites(body)
    if count_tokens(text) >= (SHORT // 2 if cites else SHORT) or (cites and purpose == "report"):
        return
    verdict = _judge(caller, section, _with_headers(body), purpose)
    if verdict == "refusal" or (verdict != "section" and not cites and purpose == "change"):
        raise UnusableReplyError(Message("reply_refusal"))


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
