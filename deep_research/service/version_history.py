"""Lists a report's versions, and tells which sentences changed between two of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from deep_research.core.findings import RefreshFindings
from deep_research.core.records import Claim, Report, Run, Section
from deep_research.export.sources import Source, number_sources
from deep_research.messages import Message
from deep_research.prose import Entry, StoredText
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


@dataclass(frozen=True)
class _Sentence:
    text: str
    mark: str | None
    """This is its verdict, if the report shows that as a mark."""
    cited: frozenset[int]
    """These are the ids of the passages that it cites."""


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


def _shown(section: Section | None) -> tuple[object, ...] | None:
    """Return all that a reader sees of a section, so that two can be compared."""
    return (section.title, section.text, _marks_and_citations(section)) if section else None


def _marks_and_citations(section: Section) -> list[tuple[str | None, frozenset[int]]]:
    return [(_mark(claim), frozenset(claim.passage_ids)) for claim in section.claims]


def _mark(claim: Claim | None) -> str | None:
    return claim.verdict if claim and claim.verdict in FLAGGED else None


def _state(old: Section | None, new: Section | None) -> str:
    if not old or not new:
        return "added" if new else "removed"
    if (old.text, _marks_and_citations(old)) != (new.text, _marks_and_citations(new)):
        return "changed"
    return "retitled" if old.title != new.title else "moved"


def _change(old: Section | None, new: Section | None) -> SectionChange:
    section = new or old
    assert section
    before, after = _sentences(old), _sentences(new)
    added, removed = [], []
    kept: list[tuple[_Sentence, _Sentence]] = []
    matcher = SequenceMatcher(
        None, [s.text for s in before], [s.text for s in after], autojunk=False
    )
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action == "equal":
            kept += zip(before[old_start:old_end], after[new_start:new_end], strict=True)
        else:
            removed += before[old_start:old_end]
            added += after[new_start:new_end]
    return SectionChange(
        section_id=section.id,
        title=section.title,
        old_title=old.title if old and old.title != section.title else None,
        state=_state(old, new),
        added=[sentence.text for sentence in added],
        removed=[sentence.text for sentence in removed],
        added_with_mark=[sentence.text for sentence in added if sentence.mark],
        no_longer_supported=[now.text for was, now in kept if now.mark and now.mark != was.mark],
        no_longer_marked=[now.text for was, now in kept if was.mark and not now.mark],
        citations_changed=[now.text for was, now in kept if now.cited != was.cited],
    )


def _sentences(section: Section | None) -> list[_Sentence]:
    if not section:
        return []
    found = []
    for part in StoredText(section.text or "", section.claims).shown_parts:
        claim = part.claim if isinstance(part, Entry) else None
        cited = frozenset(claim.passage_ids if claim else ())
        found.append(_Sentence(part.text, _mark(claim), cited))
    return found
