"""Finds the sentences that a person typed, which no model may change unasked."""

from collections import defaultdict

from deep_research.core.requests import EditRequest
from deep_research.runs.work import Work


def typed_sentences(work: Work) -> dict[int, set[str]]:
    """Return what a person has put into each section in any version, by the section's id."""
    report, reports = work.report, work.store.reports
    typed: dict[int, set[str]] = defaultdict(set)
    if not any(section.by_user for section in report.sections):
        return typed

    def sentences(version: int, only_typed: bool) -> dict[int, set[str]]:
        sections = reports.at_version(report, version).sections if version else ()
        wanted = (section for section in sections if section.by_user or not only_typed)
        return {section.id: {claim.sentence for claim in section.claims} for section in wanted}

    for version in reports.versions(report.id):
        # The first version is by a person if it is a checked draft.
        if version.number == 1 or isinstance(report.run(version.run_id).request, EditRequest):
            before = sentences(version.number - 1, only_typed=False)
            for section_id, now in sentences(version.number, only_typed=True).items():
                typed[section_id] |= now - before.get(section_id, set())
    return typed
