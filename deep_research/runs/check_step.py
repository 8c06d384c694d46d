"""The step that checks one section and repairs what fails, for whichever run wants that."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from deep_research.core.records import SavedPassage, Section
from deep_research.core.requests import RewriteRequest
from deep_research.prose import StoredText
from deep_research.research.checking.checker import Checker, LookUp
from deep_research.runs.run_kind import Checkpoint
from deep_research.runs.sources_read import look_in_files
from deep_research.runs.work import Work
from deep_research.store import ReportTransaction


def check_step(work: Work, instructions: str = "") -> Checkpoint:
    section = work.section
    body = StoredText(section.text or "", section.claims)
    # A stopped report may go on as an offline brief, with text that a model wrote.
    checker = checker_for(work, section, work.others, instructions, asks=not work.offline)
    with work.naming_the_checker():
        checker.check(body)
    text, claims = body.stored()
    found: dict[int, SavedPassage] = {}
    if not work.offline:
        typed = [s for s in work.report.sections if s.id == section.id and s.by_user]
        protected = {claim.sentence for s in typed for claim in s.claims}
        look_up: LookUp = partial(look_in_files, work) if section.research else lambda words: []
        found = checker.repair(body, work.writer, protected, look_up)
        checker = replace(checker, passages=found | work.passages)
        text, claims = checker.settled(body, replace(section, text=text, claims=claims))
    checked = replace(section, text=text, claims=claims, steps=(*section.steps, work.step.id))
    found |= checker.results
    cited = [found[n] for claim in claims for n in claim.passage_ids if n in found]

    def checkpoint(transaction: ReportTransaction) -> None:
        transaction.add_passages(dict.fromkeys(cited))
        transaction.save_section(checked.with_cited_as_evidence())

    return checkpoint


def checker_for(
    work: Work,
    section: Section,
    others: Sequence[Section],
    instructions: str = "",
    asks: bool = True,
) -> Checker:
    """Return a section's checker, which knows what the `others` have shown or proposed."""
    report = work.report
    sound = [c for s in others for c in s.claims if c.verdict in ("supported", "analysis")]
    seen = section.evidence if section.research else [n for c in sound for n in c.passage_ids]
    # What the user said for a rewriting's original is a source of figures too.
    rewrites = [run.request for run in report.runs if isinstance(run.request, RewriteRequest)]
    earlier = [rewrite.earlier_instructions for rewrite in rewrites]
    # A question may have a false premise, so its figures are no source.
    topic = "" if report.is_quick_answer else report.topic
    said = [topic, report.instructions, instructions, *earlier]
    return Checker(
        work.checker if asks else None,
        work.passages,
        request="\n".join(filter(None, said)),
        evidence=[work.passages[number] for number in dict.fromkeys(seen)],
        established=sound,
    )
