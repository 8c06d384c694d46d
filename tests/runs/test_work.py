"""A step that runs again sees the report as its first attempt did."""

from dataclasses import replace

from harness import Journal

from deep_research.core.records import Claim
from deep_research.research.context import Context
from deep_research.runs.work import Work


def test_a_rerun_sees_the_other_sections_before_their_repair(install):
    report = install.rows(install.research().report_id)
    checked, repaired, own = report.sections
    unchecked = replace(repaired, text="Costs fell.", claims=(Claim.pending("Costs fell.", ()),))
    step = next(s for s in report.steps if (s.kind, s.section_id) == ("write", own.id))
    journal = Journal()

    def others(*sections):
        context = Context(replace(report, version=0, sections=sections), journal, None, 0)
        return Work(step, context, install.queue.store, install.settings).others

    assert others(checked, unchecked, own) == [checked, unchecked]
    assert others(checked, repaired, own) == [checked, unchecked]
    assert checked.claims[0].sentence not in str(journal)
