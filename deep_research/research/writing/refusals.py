"""Tells a section from a refusal or a stump, before it can take the place of good text."""

from functools import partial

from deep_research.core.records import Section
from deep_research.errors import ResearchError
from deep_research.evidence.text import count_tokens
from deep_research.messages import Message
from deep_research.prose import SectionReply, sentences_of
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import Prompt, object_of, prompt
from deep_research.research.replies import UnusableReplyError, json_in

SHORT = 150
"""No reply with more tokens than this is suspected of being a refusal."""
SCHEMA = object_of(reply={"type": "string", "enum": ["unsure", "section", "refusal"]})


def reject_refusal(
    caller: ModelCaller, section: Section, body: SectionReply, cut: bool, words: int
) -> None:
    """Raise UnusableReplyError for a refusal or a stump.

    `section` has the old text, if there is any, and `words` is the length that was asked for.
    """
    # A model that loops until it is cut off leaves a stump too.
    text = " ".join(dict.fromkeys(sentence.text for sentence in body.sentences))
    size = count_tokens(text)
    expected = count_tokens(" ".join(sentences_of(section.text))) if section.text else words // 2
    if cut and size < expected:
        raise UnusableReplyError(Message("reply_stump"))
    cites = any(sentence.cited for sentence in body.sentences)
    cited = any(claim.passage_ids for claim in section.claims) if section.text else section.research
    if cited and not cites:
        raise UnusableReplyError(Message("reply_cites_nothing"))
    # A user may well ask for one sentence, so shortness alone only raises the question.
    # A refusal cites nothing, and may be longer than a short text that it would replace.
    if size < SHORT and (size < expected // 2 or not cites):
        verdict = _judge(caller, section, text)
        if verdict == "refusal" or (verdict != "section" and not cites):
            raise UnusableReplyError(Message("reply_refusal"))


def _judge(caller: ModelCaller, section: Section, text: str) -> object:
    report = caller.context.report
    build = partial(prompt, "refusal", report, schema=SCHEMA, section=section, text=text)

    def read(reply: Reply, _: Prompt) -> object:
        return json_in(reply, "reply")["reply"]

    try:
        return caller.ask(build, read, room=SHORT * 2, reply_tokens=20)
    except ResearchError:
        return "unsure"
