"""What changed between two versions of a report, in sentences."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from deep_research.core.findings import RefreshFindings
from deep_research.core.records import Report, Run, Section, Version
from deep_research.prose import sentences_of
from deep_research.prose.stored import FLAGGED
from deep_research.runs.refresh import gone_sources, refreshes_of
from deep_research.service.describing import time_of
from deep_research.service.views import Changes, GoneSource, RefreshView, SectionChange, VersionView


def changes_of(latest: Report, versions: Sequence[Version], earlier: Report) -> Changes:
    old, new = ({s.id: s for s in report.sections} for report in (earlier, latest))
    changed = [(old.get(key), new.get(key)) for key in new | old]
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
            _change(a, b) for a, b in changed if _shown(a) != _shown(b) or (a and a.id in moved)
        ],
        gone_sources=[GoneSource(url=url, title=title) for url, title in gone.items()],
        last_refresh=_refresh(refreshes[-1]) if refreshes else None,
    )


def _refresh(run: Run) -> RefreshView:
    findings = run.findings_as(RefreshFindings)
    changed, unreachable = bool(findings.changed), findings.unreachable
    return RefreshView(at=time_of(run.created_at), changed=changed, unreachable=unreachable)


def _moved(before: Sequence[int], after: Sequence[int]) -> set[int]:
    """Not those that only made way for another."""
    kept = SequenceMatcher(None, before, after).get_matching_blocks()
    return set(before) - {key for start, _, size in kept for key in before[start : start + size]}


def _shown(section: Section | None) -> tuple[str, str | None, list[str]] | None:
    return (section.title, section.text, _marked(section)) if section else None


def _marked(section: Section | None) -> list[str]:
    return [c.sentence for c in section.claims if c.verdict in FLAGGED] if section else []


def _state(old: Section | None, new: Section | None) -> str:
    if not old or not new:
        return "added" if new else "removed"
    if (old.text, _marked(old)) != (new.text, _marked(new)):
        return "changed"
    return "retitled" if old.title != new.title else "moved"


def _change(old: Section | None, new: Section | None) -> SectionChange:
    section = new or old
    assert section
    before, after = (sentences_of(s.text or "") if s else [] for s in (old, new))
    runs = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    differing = [run[1:] for run in runs if run[0] != "equal"]
    return SectionChange(
        section_id=section.id,
        title=section.title,
        old_title=old.title if old and old.title != section.title else None,
        state=_state(old, new),
        added=[sentence for _, _, start, end in differing for sentence in after[start:end]],
        removed=[sentence for start, end, _, _ in differing for sentence in before[start:end]],
        no_longer_supported=[s for s in _marked(new) if s in before and s not in _marked(old)],
    )
