"""Has the author write, revise or update one section."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from deep_research.core.conversation import Conversation
from deep_research.core.depth import LONGEST, TOKENS_PER_WORD
from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence.language import detect_language
from deep_research.evidence.text import shorten
from deep_research.messages import Message
from deep_research.prose import SectionReply
from deep_research.prose.escaping import escape_markdown
from deep_research.prose.marks import brackets
from deep_research.providers.interfaces import Reply
from deep_research.research.context import Context
from deep_research.research.model_calls import Build, ModelCaller
from deep_research.research.prompts import WHOLE_CONTEXT, Prompt
from deep_research.research.replies import UnusableReplyError
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.lengths import length_in_words
from deep_research.research.writing.quoting import Numbering, for_prompt
from deep_research.research.writing.refusals import (
    Purpose,
    reject_refusal,
    reject_stump,
)


class WrittenText(NamedTuple):
    text: str
    claims: tuple[Claim, ...]
    conversation: Conversation | None = None
    """This is the author's conversation after the turn, if it can go on from there."""


class NoEvidenceError(ResearchError):
    def __init__(self) -> None:
        super().__init__(Message("no_evidence"))


def write_section(
    author: Author,
    section: Section,
    material: Material,
    words: int,
    *,
    instructions: str = "",
    news: Collection[int] | None = None,
    strict: bool = False,
) -> WrittenText:
    """Write the section in about `words`, with every claim awaiting its check.

    With `instructions`, its text is revised. With `news`, which are the ids of new passages, its
    text is brought up to date. If `strict`, a stump counts as an unusable reply too.
    """
    caller = author.caller
    words = affordable_words(caller, words, is_rewriting=bool(material.original))
    failed = [c.sentence for s in material.written for c in s.claims if c.verdict == "unsupported"]

    def task(room: int, numbering: Numbering) -> dict[str, Any]:
        new = [number for number, passage in numbering.items() if passage.id in (news or ())]
        return {
            "section": section,
            "length": length_in_words(words, caller.context.report.language),
            "instructions": instructions,
            "updating": news is not None,
            "news": brackets(new),
            "current": shorten(for_prompt(section, numbering), room),
            "gaps": shorten("; ".join(section.gaps), room // 8),
            "failed": shorten("\n".join(failed), room // 8) if author.conversation.turns else "",
            "can_cite": bool(numbering),
            "planned": bool(material.storyline),
        }

    def build(room: int) -> Prompt:
        if section.research:
            evidence = [*material.needed, *material.background]
            if not evidence:
                raise NoEvidenceError
            reject_refused_evidence(caller, evidence)
        return author.turn("write", material, task, room)

    purpose: Purpose = "change" if strict else "report"
    body, asked, reply = ask_for_text(caller, section, build, WHOLE_CONTEXT, words, purpose)
    conversation = author.after(asked, reply.text, [*material.written, section])
    return WrittenText(*body.finish(), conversation)


def drafted_section(
    caller: ModelCaller, section: Section, text: str, shown: Numbering, words: int
) -> WrittenText | None:
    """Read the text that the author gave the section in a whole report, unless it is no use.

    The section was planned at about `words`.
    """
    language = caller.context.report.language
    body = SectionReply(text, title=section.title, passages=shown, language=language)
    if body.is_empty:
        return None
    try:
        reject_refusal(caller, section, body, words, "report")
    except UnusableReplyError:
        return None
    _warn(caller, section, body, cut=False)
    return WrittenText(*body.finish())


def reject_refused_evidence(caller: ModelCaller, evidence: Sequence[SavedPassage]) -> None:
    """Raise ResearchError if there was evidence, and moderation has refused all of it."""
    if evidence and not caller.permitted(evidence):
        caller.forget_refusals()
        raise ResearchError(Message("evidence_refused"))


def ask_for_text(
    caller: ModelCaller, section: Section, build: Build, room: int, words: int, purpose: Purpose
) -> tuple[SectionReply, Prompt, Reply]:
    """Ask until the model gives a section's text, and warn of what is wrong with that."""
    language = caller.context.report.language

    def read(reply: Reply, asked: Prompt) -> tuple[SectionReply, Prompt, Reply]:
        body = SectionReply(
            reply.text,
            title=section.title,
            passages=asked.passages,
            cut=reply.cut,
            language=language,
        )
        if body.is_empty:
            raise UnusableReplyError(Message("reply_cut") if reply.cut else Message("reply_empty"))
        if purpose == "change":
            reject_stump(section, body, reply.cut, words)
        reject_refusal(caller, section, body, words, purpose)
        return body, asked, reply

    reply_tokens = words * TOKENS_PER_WORD
    body, asked, reply = caller.ask(build, read, room=room, reply_tokens=reply_tokens, vital=True)
    _warn(caller, section, body, reply.cut)
    return body, asked, reply


def affordable_words(caller: ModelCaller, words: int, is_rewriting: bool = False) -> int:
    """Shorten a length to what `max_tokens` and the budget allow.

    The user is warned if they chose the length, or if a rewriting has to leave something out.
    """
    report = caller.context.report
    # A sentence's check costs three times what writing it does, and the budget has to pay for both.
    budgeted = words if caller.left is None else max(caller.left // 6 // TOKENS_PER_WORD, 80)
    allowed = min(words, budgeted, report.chosen.max_tokens // TOKENS_PER_WORD)
    limit = "token_budget" if allowed == budgeted else "max_tokens"
    is_shortened = allowed < words * 0.9
    if is_shortened and report.words:
        caller.context.warn(Message("shorter_than_asked", limit=limit))
    elif is_shortened and is_rewriting:
        caller.context.warn(Message("rewriting_shortened", limit=limit))
    elif words == LONGEST:
        caller.context.warn(Message("too_few_sections", most=LONGEST))
    return allowed


def nothing_found(context: Context, section: Section) -> WrittenText:
    context.warn(Message("section_empty", title=section.title))
    text = escape_markdown(Message("section_empty_text").worded(context.report.language))
    return WrittenText(text, ())


def _warn(caller: ModelCaller, section: Section, body: SectionReply, cut: bool) -> None:
    warn, title = caller.context.warn, section.title
    if cut:
        limits = ("max_tokens",) if caller.left is None else ("max_tokens", "token_budget")
        warn(Message("section_cut", title=title, limits=limits))
    if section.research and not any(sentence.cited for sentence in body.sentences):
        warn(Message("section_cites_nothing", title=title))
    language = detect_language(" ".join(sentence.text for sentence in body.sentences))
    if caller.context.report.language.startswith("zh") != language.startswith("zh"):
        warn(Message("section_in_other_language", title=title))
