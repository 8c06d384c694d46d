"""What the runs that change a completed report share. None adds more than one version."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from deep_research.core.bibliography import Bibliography, merged
from deep_research.core.records import Claim, Report, Run, Section, Status, Step
from deep_research.errors import StorageError
from deep_research.messages import Message
from deep_research.prose.stored import parse_ahead
from deep_research.research import budget
from deep_research.runs import report_file
from deep_research.runs.editor_step import Edits, edit_after_change
from deep_research.runs.naming_step import edit_and_name
from deep_research.runs.run_kind import Checkpoint, DeadEnd, RunKind, done, finish
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class NewVersion(NamedTuple):
    title: str
    sections: Sequence[Section]
    date: str | None = None
    """None leaves the report's date as it is."""
    needs_editor: bool = True
    bibliography: Bibliography | None = None
    """None leaves the bibliography as it is."""


class Change(RunKind):
    """A change's last step is `assemble`. Until that lands, readers see the version before."""

    builds_on_readings = True

    @abstractmethod
    def outcome(self, work: Work) -> NewVersion: ...

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        return {"allowance": budget.to_change(report, run, step)}

    def dead_end(self, report: Report, run: Run) -> DeadEnd | None:
        if done(report, run, "gather") and not run.sections[0].evidence:
            return DeadEnd.of(report.steps_of(run), Message("no_evidence"))
        return None

    def stopped(self, report: Report, error: Message | None) -> Status:
        return Status.COMPLETED

    def mark_older_readings(self, work: Work, sections: Sequence[Section]) -> list[Section]:
        """Return the sections, such as restored ones, that lose a verdict to a changed source.

        Their citations stay, so that a reader sees what they rested on and a refresh mends them.
        """
        pairs = zip(sections, work.current(sections), strict=True)
        marked = [_judged_as(old, now) for old, now in pairs if _verdicts(old) != _verdicts(now)]
        if titles := tuple(section.title for section in marked):
            work.context.warn(Message("sections_on_older_readings", titles=titles))
        return marked

    def assemble(self, work: Work) -> Checkpoint:
        """Have the editor bring the rest of the report into line, and add the version."""
        new = self.outcome(work)
        date = new.date or work.report.date
        dated = work.seeing(replace(work.report, date=date))
        edits = Edits()
        bibliography = work.report.bibliography if new.bibliography is None else new.bibliography
        if new.needs_editor:
            edits, named = edit_and_name(
                dated, new.sections, lambda: edit_after_change(dated, new.sections)
            )
            bibliography = merged(bibliography, named)
        # The editor has moved its sections onto the current readings, and may cite unsaved results.
        edited = {section.id for section in edits.sections}
        marked = self.mark_older_readings(work, [s for s in new.sections if s.id not in edited])
        edits = edits._replace(sections=[*edits.sections, *marked])
        parse_ahead([*new.sections, *edits.sections])

        def checkpoint(transaction: ReportTransaction) -> None:
            finish(transaction, work.run, Status.COMPLETED)
            transaction.set(date=date, bibliography=bibliography)
            sections = edits.save(transaction, work.run.id, new.sections)
            transaction.add_version(work.run.id, new.title, sections)
            # The old file may be open in an editor. Frontends try again, and report what stops them.
            with suppress(StorageError):
                report_file.publish(work.settings, transaction)

        return checkpoint


def _judged_as(old: Section, now: Section) -> Section:
    claims = (
        Claim(claim.sentence, claim.passage_ids, new.verdict, new.reason)
        if new.verdict != claim.verdict
        else claim
        for claim, new in zip(old.claims, now.claims, strict=True)
    )
    return replace(old, claims=tuple(claims))


def _verdicts(section: Section) -> list[str]:
    return [claim.verdict for claim in section.claims]
