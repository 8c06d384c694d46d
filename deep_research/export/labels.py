"""Gathers the words that every export adds to a report, in the report's language."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from deep_research.core.records import Claim, ClaimVerdict, Report
from deep_research.messages import Message


@dataclass(frozen=True)
class Labels:
    references: str
    flags: Mapping[ClaimVerdict, str]
    """This holds the word that follows a sentence, for each verdict that has one."""
    extractive_note: str
    space: str
    """This goes between a sentence and a note that follows it."""
    legends: Mapping[ClaimVerdict, str]
    calculated: str
    working: str
    conflict: str
    contents: str
    source: str
    verdicts: Mapping[ClaimVerdict, str]
    open_source: str
    whole_passage: str
    whole_result: str
    open_table: str
    picture: str
    from_picture: str
    query: str
    row: str
    close: str
    table: str
    figure: str
    doubts: str
    table_source: str
    row_evidence: str

    def verdict(self, claim: Claim) -> str:
        return self.calculated if claim.calculated else self.verdicts[claim.verdict]

    def flagged(self, title: str, verdict: ClaimVerdict | None) -> str:
        """Return a title, with the verdict's flag if it has one."""
        return f"{title}{self.space}[{self.flags[verdict]}]" if verdict else title

    def legend(self, report: Report, of_titles: Iterable[ClaimVerdict] = ()) -> str:
        """Explain the report's flags, and say so if only code checked a draft. This may be empty."""
        verdicts = {claim.verdict for section in report.sections for claim in section.claims}
        verdicts.update(of_titles)
        notes = [note for verdict, note in self.legends.items() if verdict in verdicts]
        behind = {step_id for section in report.sections for step_id in section.steps}
        alone = Message("draft_by_code_alone")
        if any(alone in step.warnings for step in report.steps if step.id in behind):
            notes.insert(0, alone.worded(report.language))
        return self.space.join(notes)

    def method(self, report: Report) -> str:
        """Return the note on how an offline brief was made. A draft checked offline gets none."""
        is_draft = report.runs and report.runs[0].kind == "check"
        offline = report.chosen.writer_provider == "extractive"
        return self.extractive_note if offline and not is_draft else ""

    def incomplete(self, report: Report) -> str:
        """Return a note on how many sections are written, or "" once all of them are."""
        written, total = sum(s.text is not None for s in report.sections), len(report.sections)
        note = Message("label_incomplete", written=written, total=total)
        return "" if 0 < written == total else note.worded(report.language)


def labels_for(language: str) -> Labels:
    return Labels(
        references=Message("label_references").worded(language),
        flags={
            "unsupported": Message("label_unverified").worded(language),
            "unchecked": Message("label_unchecked").worded(language),
        },
        extractive_note=Message("label_extractive_note").worded(language),
        space=Message("label_space").worded(language),
        legends={
            "unsupported": Message("label_unverified_note").worded(language),
            "unchecked": Message("label_unchecked_note").worded(language),
        },
        calculated=Message("label_verdict_calculated").worded(language),
        working=Message("label_working").worded(language),
        conflict=Message("label_conflict").worded(language),
        contents=Message("label_contents").worded(language),
        source=Message("label_source").worded(language),
        open_source=Message("label_open_source").worded(language),
        whole_passage=Message("label_whole_passage").worded(language),
        whole_result=Message("label_whole_result").worded(language),
        open_table=Message("label_open_table").worded(language),
        picture=Message("label_picture").worded(language),
        from_picture=Message("label_from_picture").worded(language),
        query=Message("label_query").worded(language),
        row=Message("label_row").worded(language),
        close=Message("label_close").worded(language),
        table=Message("label_table").worded(language),
        figure=Message("label_figure").worded(language),
        doubts=Message("label_doubts").worded(language),
        table_source=Message("label_table_source").worded(language),
        row_evidence=Message("label_row_evidence").worded(language),
        verdicts={
            "supported": Message("label_verdict_supported").worded(language),
            "unsupported": Message("label_verdict_unsupported").worded(language),
            "unchecked": Message("label_verdict_unchecked").worded(language),
            "analysis": Message("label_verdict_analysis").worded(language),
        },
    )
