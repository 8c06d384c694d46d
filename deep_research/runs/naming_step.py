"""Names the files that a new version cites, while any editor is at work."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from deep_research.core.bibliography import Bibliography, Reference
from deep_research.core.records import Section
from deep_research.errors import ConfigError, ResearchError, StorageError, TransientError
from deep_research.export.sources import number_sources
from deep_research.messages import Message
from deep_research.research.first_pages import describe, first_page
from deep_research.research.model_calls import OverBudgetError
from deep_research.research.parallel import each
from deep_research.runs.editor_step import Edits
from deep_research.runs.work import Work

MOST_DOCUMENTS = 40
"""One call names this many. Any others wait for the report's next change."""
GAVE_UP = "first pages unread"


def edit_and_name(
    work: Work, sections: Sequence[Section], edit: Callable[[], Edits]
) -> tuple[Edits, Bibliography]:
    """Return what `edit` gives, and the names of the cited files that the report has yet to name."""
    unnamed = {} if work.offline else _unnamed(work, sections)
    if not unnamed:
        return edit(), {}
    if work.context.allowance is not None:  # The names get what the editor leaves of a budget.
        edits = edit()
        named = _name(work, unnamed)
    else:
        jobs: list[Callable[[], Any]] = [edit, lambda: _name(work, unnamed)]
        edits, named = each(lambda job: job(), jobs)
    return edits, _or_warning(work, named)


def name_files(work: Work, by_checker: bool = False) -> Bibliography:
    """Return the names of the cited files, for a run that has no editor."""
    unnamed = {} if work.offline else _unnamed(work, work.report.sections)
    return _or_warning(work, _name(work, unnamed, by_checker)) if unnamed else {}


def _or_warning(work: Work, named: Bibliography | Message) -> Bibliography:
    if isinstance(named, Message):
        work.context.warn(Message("references_unnamed", cause=named))
        return {}
    return named


def _unnamed(work: Work, sections: Sequence[Section]) -> dict[str, str]:
    """Return the id of the reading to name each file from, by its reference's key."""
    report = replace(work.report, sections=tuple(sections))
    unnamed = {}
    for source in number_sources(report, work.passages):
        readings = [p.source_id for p in source.passages if p.source_id and p.text]
        named_from = report.bibliography.get(source.reference, {}).get("source_id")
        if source.is_file and not source.paper and readings and named_from not in readings:
            unnamed[source.reference] = readings[0]
    return dict(list(unnamed.items())[:MOST_DOCUMENTS])


def _name(work: Work, unnamed: dict[str, str], by_checker: bool = False) -> Bibliography | Message:
    """Return the names, or the reason that there are none. They are not worth a wait or a failure."""
    journal = work.context.journal
    if saved := journal.get(GAVE_UP):
        return Message.from_json(saved)
    # This has its own caller and warnings, so that neither depends on how far the editor has come.
    apart = replace(work, context=replace(work.context, warnings=[]))
    keys = list(unnamed)
    pages = [first_page(journal.source(unnamed[key])) for key in keys]
    try:
        found = describe(apart.checker if by_checker else apart.writer, pages)
    except StorageError:
        raise
    except OverBudgetError:
        return {}
    except (ResearchError, TransientError, ConfigError) as error:
        journal.put(GAVE_UP, error.message.to_json())
        return error.message
    return {keys[n]: Reference(found=own, source_id=unnamed[keys[n]]) for n, own in found.items()}
