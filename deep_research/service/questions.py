"""Questions about a completed report. They go on beside any change, and alter nothing."""

from collections.abc import Mapping
from dataclasses import replace

from deep_research.core.options import MAX_DESCRIPTION, MAX_TITLE
from deep_research.core.records import Report, Run, SavedPassage, Section
from deep_research.core.requests import (
    AddRequest,
    AskRequest,
)
from deep_research.errors import InputError
from deep_research.evidence.language import detect_language
from deep_research.evidence.text import one_line
from deep_research.export.labels import labels_for
from deep_research.export.markdown import numbered_text
from deep_research.export.sources import sources_beside
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.service import inputs
from deep_research.service.answers import Answer, SourceView
from deep_research.service.asking import is_under_way
from deep_research.service.changing import Changing
from deep_research.service.describing import tally, time_of, waits
from deep_research.service.lookup import find_claims
from deep_research.service.views import ReportView
from deep_research.service.watching import LONGEST_WAIT, Watcher, deadline_in

NEXT_STEPS = {
    "running": "Call ask_report again with the same question. That only waits for the answer.",
    "completed": "Pass the answer on with its citations, marks and sources. If the sources did "
    "not answer, offer search=true. add_answer puts it into the report.",
    "failed": "Fix what `error` names, then ask the same again. It goes on from what is saved.",
    "cancelled": "To go on from what is saved, ask the same again.",
}


class Questions(Changing):
    """`language` is that of an answer's warnings, error and reasons."""

    def ask_report(
        self,
        report_id: str,
        question: str,
        search: bool = False,
        *,
        wait_seconds: float = LONGEST_WAIT,
        watch: Watcher | None = None,
        language: str = "en",
    ) -> Answer:
        """Answer from all that the report has read, and with `search` from new searches too.

        Repeating the latest question adds no work, and resumes it if it had stopped.
        """
        deadline = deadline_in(wait_seconds)
        question = inputs.text(question, Message("name_question"), MAX_DESCRIPTION)
        with self._changing(report_id) as transaction:
            if not transaction.report.version:
                early = Message("asked_too_early", status=transaction.report.status.value)
                raise inputs.refusal(early, "Follow get_report's next_step.")
            if (run := _repeated(transaction.report, question, search)) is None:
                spoken = _language(transaction.report, question)
                version = transaction.report.version
                request = AskRequest(question, search, spoken, inputs.today(), version)
                written = Section(0, one_line(question)[:MAX_TITLE], question)
                self._ask(transaction, request, [written])
                run = transaction.report.runs[-1]
            elif run.state == "stopped":
                self._tune(transaction, None)
                transitions.resume(transaction, run)
        number = [asked.id for asked in transaction.report.asked].index(run.id) + 1
        return self._await(transaction.report.id, number, deadline, watch, language)

    def get_answer(
        self, report_id: str, number: int, *, wait_seconds: float = 0, language: str = "en"
    ) -> Answer:
        deadline = deadline_in(wait_seconds)
        return self._await(inputs.report_id(report_id), number, deadline, None, language)

    def list_answers(self, report_id: str, *, language: str = "en") -> list[Answer]:
        """Oldest first. Their sources are numbered as the report's are now."""
        report = self._get(report_id)
        passages = self._store.reports.passages(report.id)
        numbers = range(1, len(report.asked) + 1)
        return [self._told(_answer(report, passages, n, language), language) for n in numbers]

    def cancel_question(self, report_id: str, number: int) -> Answer:
        """Stop this question alone. `cancel_report` stops all that a report is doing."""
        with self._dispatcher.changing(inputs.report_id(report_id)) as transaction:
            transitions.stop(transaction, _question(transaction.report, number), None)
        return self.get_answer(report_id, number)

    def add_answer(
        self, report_id: str, number: int, title: str | None = None, after: int | None = None
    ) -> ReportView:
        """Make an answer a section, at no cost. Its title is the question unless one is given."""
        title = title and one_line(inputs.text(title, Message("name_title"), MAX_TITLE))
        request = AddRequest(title, after, answer=number)
        with self._changing(report_id) as transaction:
            if (run := _question(transaction.report, number)).state != "done":
                raise InputError(Message("not_answered", number=number))
            if not is_under_way(transaction.report, request):
                [answer] = run.sections
                self._add(transaction, request, replace(answer, title=title or answer.title))
        return self._view(transaction.report)

    def _await(
        self, report_id: str, number: int, deadline: float, watch: Watcher | None, language: str
    ) -> Answer:
        report, _ = self._wait(
            report_id, deadline, watch, lambda report: _question(report, number).state == "active"
        )
        passages = self._store.reports.passages(report.id)
        return self._told(_answer(report, passages, number, language), language)

    def _told(self, answer: Answer, language: str) -> Answer:
        if answer.status == "running" and not (self.settings.autostart_worker or self.workers()):
            warnings = [*answer.messages, Message("question_needs_worker")]
            answer = answer.telling(warnings, answer.cause)
        return answer.worded(language)


def _repeated(report: Report, question: str, search: bool) -> Run | None:
    """One that is still at work counts even if other questions or a version have come since."""
    for run in reversed(report.asked):
        request = run.request_as(AskRequest)
        latest = run is report.asked[-1] and request.version == report.version
        # An answer that has searched serves either way, but a stopped search is only resumed if told.
        serves = request.search == search or (request.search and run.state != "stopped")
        if request.question == question and serves and (latest or run.state == "active"):
            return run
    return None


def _language(report: Report, question: str) -> str:
    """The report's code is kept where it says more: many characters are in both Chinese scripts."""
    found = detect_language(question) if any(map(str.isalpha, question)) else ""
    if found == detect_language(report.topic) and not report.language.startswith("zh"):
        return report.language  # The planner may have corrected the very same guess.
    return report.language if report.language.startswith(found) else found


def _question(report: Report, number: int) -> Run:
    if not 1 <= number <= len(report.asked):
        unknown = Message("unknown_question", number=number, count=len(report.asked))
        raise inputs.refusal(unknown, "Call list_answers.")
    return report.asked[number - 1]


def _answer(
    report: Report, passages: Mapping[int, SavedPassage], number: int, language: str
) -> Answer:
    run = _question(report, number)
    [written], request, done = run.sections, run.request_as(AskRequest), run.state == "done"
    stopped = "failed" if run.error else "cancelled"
    status = {"active": "running", "done": "completed"}.get(run.state, stopped)
    # No unchecked draft is shown.
    section = written if done else replace(written, text="", claims=())
    sources = sources_beside(report, passages, section)
    claims = find_claims(
        replace(report, sections=(*report.sections, section)), passages, None, language
    )
    warnings = [*waits(report, run), *(w for step in report.steps_of(run) for w in step.warnings)]
    answer = Answer(
        number=number,
        question=request.question,
        search=request.search,
        asked_at=time_of(run.created_at),
        version=request.version,
        status=status,
        answer=numbered_text(section, sources, labels_for(request.language)) if done else None,
        citations=tally([section]),
        sources=[
            SourceView(number=s.number, url=s.url, title=s.name, site=s.site, date=s.date)
            for s in sources
        ],
        claims=[c for c in claims if c.section_id == section.id and c.reason],
        warnings=[],
        error=None,
        usage=run.usage,
        next_step=NEXT_STEPS[status],
    )
    return answer.telling(list(dict.fromkeys(warnings)), run.error)
