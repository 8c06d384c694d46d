"""Brings a report up to date, and rewrites only what the evidence changes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from deep_research.core.records import Report, Run, Section, Status, Step
from deep_research.core.requests import RefreshRequest
from deep_research.messages import Message
from deep_research.prose import sentences_of
from deep_research.research import budget
from deep_research.research.gathering.current_readings import GROUNDLESS
from deep_research.research.writing.author import Author, Material
from deep_research.research.writing.lengths import usual_words
from deep_research.research.writing.quoting import cited_in
from deep_research.research.writing.sections import write_section
from deep_research.runs import refresh_sources
from deep_research.runs.change import Change, NewVersion
from deep_research.runs.check_step import check_step
from deep_research.runs.refresh_history import findings_of, refreshes_of
from deep_research.runs.run_kind import BULK, Checkpoint, done, finish, new_step, why_stopped
from deep_research.runs.work import Work
from deep_research.runs.write_step import or_nothing_found, quote_evidence, with_text
from deep_research.store import ReportTransaction


class Refresh(Change):
    """The run has a working copy of every section, and only those that change are kept."""

    request_type = RefreshRequest

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        if 0 not in (gathered := done(report, run, "gather")):
            yield new_step(report, run, "gather", priority=BULK)
            return
        searched = [s.id for s in run.sections if s.research and not s.by_user]
        steps = [new_step(report, run, "gather", n, BULK) for n in searched if n not in gathered]
        # A summary waits for the checks of what it sums up.
        summaries = [s for s in run.sections if not s.research and not s.by_user]
        for copies in ([s for s in run.sections if s not in summaries], summaries):
            steps = steps or [step for s in copies if (step := _next_step(report, run, s))]
        yield from steps or [new_step(report, run, "assemble")]

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        own = sum(s.tokens for s in report.steps_of(run) if s.section_id == step.section_id)
        spent = replace(run.usage, prompt_tokens=own, completion_tokens=0)
        return {"allowance": budget.to_change(report, replace(run, usage=spent), step)}

    def dead_end(self, report: Report, run: Run) -> None:
        """A refresh that finds nothing has not failed."""

    def view(self, work: Work) -> Work:
        """A refresh moves its working copies itself, once it has read the sources."""
        return work

    def perform(self, work: Work) -> Checkpoint:
        report, run = work.report, work.run
        if work.step.kind == "assemble":
            return self._end(work)
        old = next((s for s in report.sections if s.id == work.step.section_id), None)
        copies = {copy.id: copy for copy in run.sections}
        in_order = tuple(copies[section.id] for section in report.sections)
        date = run.request_as(RefreshRequest).date
        work = work.seeing(replace(report, date=date, sections=in_order))
        if old is None:
            return refresh_sources.read_step(work, _accounted_for(report))
        if work.step.kind == "gather":
            return refresh_sources.search_step(work, _accounted_for(report))
        if work.step.kind == "write":
            return _update(work)
        if old.by_user and old.id in findings_of(run).shaken:
            work.context.warn(Message("typed_text_outdated", title=old.title))
        return check_step(work)

    def outcome(self, work: Work) -> NewVersion:
        changed = {copy.id: copy for copy in _changed(work.report, work.run)}
        sections = [changed.get(section.id, section) for section in work.report.sections]
        return NewVersion(work.report.title, sections, work.run.request_as(RefreshRequest).date)

    def mark_older_readings(self, work: Work, sections: Sequence[Section]) -> list[Section]:
        """A refresh has just checked whatever rests on an older reading."""
        return []

    def _end(self, work: Work) -> Checkpoint:
        changed = {copy.id for copy in _changed(work.report, work.run)}
        add_version = self.assemble(work) if changed else None
        # The other sections keep their citations, so what their checks found is noted here.
        staying = [c for s in work.report.sections if s.id not in changed for c in s.claims]
        confirmed = [
            work.readings.key(claim)
            for claim in staying
            if not all(work.passages[number].text for number in claim.passage_ids)
        ]

        def checkpoint(transaction: ReportTransaction) -> None:
            if add_version:
                add_version(transaction)
            else:
                finish(transaction, work.run, Status.COMPLETED)
            findings = replace(findings_of(work.run), changed=bool(changed), confirmed=confirmed)
            transaction.set_run(work.run.id, findings=findings)

        return checkpoint

    def left_undone(self, report: Report, run: Run) -> Message:
        return Message("report_unrefreshed", why=why_stopped(run))


def _accounted_for(report: Report) -> list[Run]:
    """Return the runs whose reading the text has had its chance to take in."""
    last = max((run.id for run in refreshes_of(report)), default=0)
    return [r for r in report.runs if r.id <= last or (r.state == "done" and not r.is_question)]


def _next_step(report: Report, run: Run, copy: Section) -> Step | None:
    if copy.id not in done(report, run, "write") and _is_outdated(report, run, copy):
        return new_step(report, run, "write", copy.id)
    return new_step(report, run, "check", copy.id) if copy.awaits_check else None


def _is_outdated(report: Report, run: Run, copy: Section) -> bool:
    """With nothing left to write from, a section only has its sentences marked."""
    if copy.by_user:
        return False
    stale = copy.id in findings_of(run).shaken
    stale = stale and bool(_cited(report.section(copy.id)) & findings_of(run).lost)
    if copy.research:
        return bool(findings_of(run).news.get(copy.id) or (stale and _has_ground(copy)))
    others = [s for s in run.sections if s.research or s.by_user]
    follows = stale or any(_says(s) != _says(report.section(s.id)) for s in others)
    return follows and any(map(_has_ground, others))


def _has_ground(section: Section) -> bool:
    return any(claim.passage_ids and claim.reason not in GROUNDLESS for claim in section.claims)


def _cited(section: Section) -> set[int]:
    return {number for claim in section.claims for number in claim.passage_ids}


def _says(section: Section) -> list[tuple[str, str]]:
    return [(claim.sentence, claim.verdict) for claim in section.claims]


def _changed(report: Report, run: Run) -> list[Section]:
    def differs(new: Section, old: Section) -> bool:
        if _says(new) != _says(old):
            return True
        # With the same words, only citations that had to move are worth a version.
        moved = new.id in findings_of(run).shaken and _cited(new) != _cited(old)
        before, now = old.text or "", new.text or ""
        return moved or (before != now and sentences_of(before) != sentences_of(now))

    return [copy for copy in run.sections if differs(copy, report.section(copy.id))]


def _update(work: Work) -> Checkpoint:
    """Have the author change as little of a section as brings it up to date."""
    copy, findings = work.section, findings_of(work.run)
    if work.offline:
        written = or_nothing_found(work, lambda: quote_evidence(work))
    else:
        # Sections that are being updated beside this one are no ground for it.
        others = [] if copy.research else list(map(_doubting, work.others))
        own = [work.passages[number] for number in copy.evidence]
        if not copy.research:
            # A summary may be alone in citing a result, which has just been worked out again.
            results = [passage for passage in own if passage.result]
            own = [*results, *cited_in([*others, _doubting(copy)], work.passages)]
        material = Material(own, written=others)
        author = Author(work.writer, work.passages)
        words, news = usual_words(work.report, copy), findings.news.get(copy.id, ())
        written = write_section(author, _doubting(copy), material, words, news=news, strict=True)
    new = with_text(work, copy, written, copy)
    return lambda transaction: transaction.save_section(new)


def _doubting(section: Section) -> Section:
    """Mark the sentences that lost their ground, so that the author sees which they are."""
    claims = [
        replace(c, verdict="unsupported") if c.is_pending or c.reason in GROUNDLESS else c
        for c in section.claims
    ]
    return replace(section, claims=tuple(claims))
