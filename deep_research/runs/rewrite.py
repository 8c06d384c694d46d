"""Writes a new report from another's text and sources, with no search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from deep_research.core.depth import SHORTEST
from deep_research.core.records import Report, Run, SavedPassage, Section, Step
from deep_research.core.requests import RewriteRequest
from deep_research.evidence.language import detect_language
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.prose.length import words_in
from deep_research.research import budget
from deep_research.research.gathering.privacy import is_private
from deep_research.research.planning import PlanningInputs, plan
from deep_research.research.writing.author import Material
from deep_research.research.writing.quoting import cited_in
from deep_research.runs.generate import Generate, writing_steps
from deep_research.runs.run_kind import URGENT, Checkpoint, done, new_step
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


class Rewrite(Generate):
    """The run's sections are the original's, under ids below zero, which no outline has."""

    request_type = RewriteRequest
    builds_on_readings = True

    def ready(self, report: Report, run: Run, parallel: int) -> Iterator[Step]:
        if done(report, run, "plan"):
            yield from writing_steps(report, run, parallel)
        else:
            yield new_step(report, run, "plan", priority=URGENT)

    def inputs(self, report: Report, run: Run, step: Step) -> dict[str, Any]:
        if step.kind == "plan":
            # The budget was enough for the original, so it is enough for one section.
            most_sections = max(budget.most_sections(report), 1)
            return {"allowance": budget.to_plan(report), "most_sections": most_sections}
        return {"allowance": budget.to_generate(report, run, step, gathers=False)}

    def perform(self, work: Work) -> Checkpoint:
        return _plan(work) if work.step.kind == "plan" else super().perform(work)

    def usual_words(self, work: Work, section: Section) -> int:
        """Keep the original's length, unless the user has set another."""
        if work.report.words:
            return super().usual_words(work, section)
        counterpart = _counterpart(section, work.report.sections, work.run.sections)
        if counterpart:
            return max(_length(counterpart), SHORTEST)
        return max(sum(map(_length, work.run.sections)) // len(work.report.sections), SHORTEST)

    def _material(self, work: Work, needed: Sequence[SavedPassage]) -> Material:
        material = super()._material(work, needed)
        if work.step.kind != "write":
            return material
        counterpart = _counterpart(work.section, work.report.sections, material.original)
        return replace(material, to_rewrite=[counterpart] if counterpart else material.original)


def _counterpart(
    section: Section, outline: Sequence[Section], original: Sequence[Section]
) -> Section | None:
    """Return the section of the original that this one rewrites, if they map one to one."""
    if len(outline) != len(original):
        return None
    by_title = {old.title: old for old in original}
    if by_title.keys() == {new.title for new in outline}:  # They may be in another order.
        return by_title[section.title]
    return original[[new.id for new in outline].index(section.id)]


def _length(section: Section) -> int:
    return words_in(section, detect_language(section.text or ""))


def _plan(work: Work) -> Checkpoint:
    report, original = work.report, work.run.sections
    planner = work.caller(report.chosen.planner_provider, report.chosen.planner_model)
    name_language = work.run.request_as(RewriteRequest).name_language
    most_sections = (work.step.inputs or {})["most_sections"]
    inputs = PlanningInputs(most_sections, name_language=name_language, original=original)
    outline = plan(planner, inputs)
    cited = cited_in(original, work.passages, with_failed=True)
    index = SavedPassageIndex(cited)
    brief = "" if is_private(report, cited) else None
    sections = []
    for section in outline.sections:
        if counterpart := _counterpart(section, outline.sections, original):
            own = cited_in([counterpart], work.passages, with_failed=True)
        else:
            own = index.search(f"{section.title} {section.description}", len(cited))
        research = section.research and bool(cited)
        evidence = tuple(passage.id for passage in own or cited) if research else ()
        sections.append(replace(section, research=research, evidence=evidence, public_brief=brief))

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.set_outline(sections)
        transaction.set(title=outline.title, language=outline.language or report.language)
        if report.instructions:  # Nothing else can turn the report to another reader.
            transaction.set(reader=outline.reader)

    return checkpoint
