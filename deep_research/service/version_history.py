"""Lists a report's versions, and tells which sentences changed between two of them."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from deep_research.core.findings import RefreshFindings
from deep_research.core.records import Report, Run, Section
from deep_research.export.sources import Source, number_sources
from deep_research.messages import Message
from deep_research.prose import sentences_of
from deep_research.prose.stored import FLAGGED
from deep_research.runs.refresh_history import gone_sources, refreshes_of
from deep_research.service.backend import Backend
from deep_research.service.report_status import time_of
from deep_research.service.views import (
    Changes,
    GoneSource,
    ReferenceChange,
    RefreshView,
    SectionChange,
    VersionView,
)


def changes_since(backend: Backend, latest: Report, since: int | None) -> Changes:
    """Compare the latest version with version `since`, or by default with the one before it."""
    earlier = backend.at_version(latest, max(latest.version - 1, 1) if since is None else since)
    versions = backend.store.reports.versions(latest.id)[: latest.version]
    old = {section.id: section for section in earlier.sections}
    new = {section.id: section for section in latest.sections}
    pairs = [(old.get(key), new.get(key)) for key in new | old]
    moved = _moved([key for key in old if key in new], [key for key in new if key in old])
    refreshes = refreshes_of(latest)
    gone = gone_sources(latest, versions[earlier.version - 1].run_id)
    return Changes(
        version=latest.version,
        since=earlier.version,
        old_title=earlier.title if earlier.title != latest.title else None,
        versions=[
            VersionView(
                version=version.number,
                at=time_of(version.created_at),
                action=latest.run(version.run_id).kind,
            )
            for version in versions
        ],
        changes=[
            _change(before, after)
            for before, after in pairs
            if _shown(before) != _shown(after) or (before and before.id in moved)
        ],
        references=_reference_changes(backend, earlier, latest),
        gone_sources=[GoneSource(url=url, title=title) for url, title in gone.items()],
        last_refresh=_refresh_view(refreshes[-1]) if refreshes else None,
    )


def _reference_changes(backend: Backend, earlier: Report, latest: Report) -> list[ReferenceChange]:
    """List the references that both versions cite, and describe differently."""
    if earlier.bibliography == latest.bibliography:
        return []
    passages = backend.passages(latest)
    old = {source.reference: _entry(source) for source in number_sources(earlier, passages)}
    return [
        ReferenceChange(citation=source.number, before=old[source.reference], after=_entry(source))
        for source in number_sources(latest, passages)
        if source.reference in old and old[source.reference] != _entry(source)
    ]


def _entry(source: Source) -> str:
    kind = source.described.get("kind")
    said = Message(f"dashboard.work_kind.{kind}").worded(source.language) if kind else ""
    return " · ".join(
        filter(None, [source.name, source.byline, source.publisher, source.issued, said])
    )


def _refresh_view(run: Run) -> RefreshView:
    findings = run.findings_as(RefreshFindings)
    return RefreshView(
        at=time_of(run.created_at), changed=bool(findings.changed), unreachable=findings.unreachable
    )


def _moved(before: Sequence[int], after: Sequence[int]) -> set[int]:
    """Return the ids of the sections that moved, and not of those that only made way for one."""
    kept = SequenceMatcher(None, before, after).get_matching_blocks()
    return set(before) - {key for start, _, size in kept for key in before[start : start + size]}


def _shown(section: Section | None) -> tuple[str, str | None, list[str]] | None:
    """Return all that a reader sees of a section, so that two can be compared."""
    return (section.title, section.text, _flagged_sentences(section)) if section else None


def _flagged_sentences(section: Section | None) -> list[str]:
    return [c.sentence for c in section.claims if c.verdict in FLAGGED] if section else []


def _state(old: Section | None, new: Section | None) -> str:
    if not old or not new:
        return "added" if new else "removed"
    if (old.text, _flagged_sentences(old)) != (new.text, _flagged_sentences(new)):
        return "changed"
    return "retitled" if old.title != new.title else "moved"


def _change(old: Section | None, new: Section | None) -> SectionChange:
    section = new or old
    assert section
    before = sentences_of(old.text or "") if old else []
    after = sentences_of(new.text or "") if new else []
    added, removed = [], []
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action != "equal":
            removed += before[old_start:old_end]
            added += after[new_start:new_end]
    return SectionChange(
        section_id=section.id,
        title=section.title,
        old_title=old.title if old and old.title != section.title else None,
        state=_state(old, new),
        added=added,
        removed=removed,
        no_longer_supported=[
            s for s in _flagged_sentences(new) if s in before and s not in _flagged_sentences(old)
        ],
    )
