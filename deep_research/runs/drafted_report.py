"""Turns the first draft into every section's text, in the first step that writes a section.

The storyline's step could do that, but then nobody would see the storyline until the writing ended.
"""

from dataclasses import replace

from deep_research.core.conversation import Conversation
from deep_research.core.findings import AuthorFindings
from deep_research.research.writing.author import Author
from deep_research.research.writing.redraft import Draft, improve
from deep_research.runs.work import Work


def after_redrafting(work: Work, usual_words: int) -> tuple[AuthorFindings, Conversation | None]:
    """Return the run's findings and the author's conversation, with no first draft left to review."""
    findings = work.run.findings_as(AuthorFindings)
    if not findings.draft:
        return findings, work.conversation
    first = Draft(findings.draft, [work.passages[number] for number in findings.shown])
    found = [work.passages[number] for number in findings.looked_up]
    # A context that is too small for the whole report may well hold a section.
    author = Author(work.writer.twin(), work.passages, work.conversation)
    final = improve(author, first, found, sum(findings.lengths.values()) or usual_words)
    if final is None:  # A new conversation is given the storyline, which this one has not seen.
        return replace(findings, draft="", shown=[]), None
    shown = [passage.id for passage in final.shown]
    return replace(findings, draft="", texts=final.texts, shown=shown), final.conversation
