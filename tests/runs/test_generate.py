from dataclasses import replace

from deep_research.core.records import Claim, Report, Run, Section, Status
from deep_research.core.requests import GenerateRequest
from deep_research.jobs import transitions
from deep_research.runs import Generate
from deep_research.runs.run_kind import new_step

OUTLINE = (Section(1, "Summary", research=False), Section(2, "A"), Section(3, "B"), Section(4, "C"))
RUN = Run(1, GenerateRequest())
QUEUED = Report("r", "t", "t", "en", "2026-01-01", Status.QUEUED, sections=OUTLINE, runs=(RUN,))


def after(gathered, written=(), unchecked=(), storyline=True):
    """`gathered` maps a section's id to the number of passages that were found for it."""
    gathers = Generate().ready(QUEUED, RUN, 1)
    steps = [replace(s, state="done") if s.section_id in gathered else s for s in gathers]
    if storyline:
        steps.append(replace(new_step(QUEUED, RUN, "storyline"), state="done"))
    sections = [
        replace(s, evidence=(7,) * gathered.get(s.id, 0), text="Text." if s.id in written else None)
        for s in OUTLINE
    ]
    pending = (Claim.pending("Text.", ()),)
    sections = [replace(s, claims=pending) if s.id in unchecked else s for s in sections]
    return replace(QUEUED, sections=tuple(sections), steps=tuple(steps))


def ready(report, parallel=1):
    steps = Generate().ready(report, RUN, parallel)
    return [(step.kind, step.section_id) for step in steps if not report.step(step.id)]


def test_every_researched_section_is_gathered_at_once():
    assert ready(QUEUED) == [("gather", 2), ("gather", 3), ("gather", 4)]


def test_the_storyline_comes_between_the_research_and_the_writing():
    assert ready(after({3: 5, 4: 5}, storyline=False)) == []
    assert ready(after({2: 5, 3: 5, 4: 5}, storyline=False), parallel=9) == [("storyline", 0)]


def test_sections_are_written_in_order_whichever_was_gathered_first():
    assert ready(after({3: 5, 4: 5})) == []
    assert ready(after({2: 5, 3: 5, 4: 5})) == [("write", 2)]
    assert ready(after({2: 5, 3: 5, 4: 5}, written=[2])) == [("write", 3)]


def test_parallel_writing_still_leaves_unresearched_sections_to_the_end():
    assert ready(after({2: 5, 3: 5, 4: 5}), parallel=9) == [("write", n) for n in (2, 3, 4)]
    assert ready(after({2: 5, 3: 5, 4: 5}, written=[2, 3, 4]), parallel=9) == [("write", 1)]


def test_a_check_runs_beside_the_chain_and_holds_back_only_the_summarys_check_and_assembly():
    found = {2: 5, 3: 5, 4: 5}
    assert ready(after(found, written=[2], unchecked=[2])) == [("check", 2), ("write", 3)]
    assert ready(after(found, written=[2, 3, 4], unchecked=[3])) == [("check", 3), ("write", 1)]
    assert ready(after(found, written=[1, 2, 3, 4], unchecked=[1, 3])) == [("check", 3)]
    assert ready(after(found, written=[1, 2, 3, 4], unchecked=[1])) == [("check", 1)]


def test_assembly_comes_last():
    assert ready(after({2: 5, 3: 5, 4: 5}, written=[1, 2, 3, 4])) == [("assemble", 0)]


def test_writing_waits_for_all_the_research_and_for_something_to_be_found():
    assert ready(after({2: 1, 4: 1})) == ready(after({2: 0, 3: 0, 4: 0})) == []
    assert ready(after({2: 0, 3: 0, 4: 1})) == [("write", 2)]
    assert not Generate().dead_end(after({2: 0, 3: 0}), RUN)
    assert Generate().dead_end(after({2: 0, 3: 0, 4: 0}), RUN)


def test_a_stopped_report_has_nothing_to_run():
    assert transitions.runnable(after({2: 5}))
    assert not transitions.runnable(replace(after({2: 5}), runs=(replace(RUN, state="stopped"),)))
