"""Asks questions and gives their answers. One about a report runs beside any change to it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deep_research.core.options import MAX_DESCRIPTION, MAX_TITLE
from deep_research.core.records import Report, Run, SavedPassage, Section
from deep_research.core.requests import AddRequest, AskRequest
from deep_research.errors import InputError
from deep_research.evidence.language import detect_language
from deep_research.evidence.text import one_line
from deep_research.export.labels import labels_for
from deep_research.export.markdown import numbered_text
from deep_research.export.sources import sources_beside
from deep_research.jobs import transitions
from deep_research.messages import Message
from deep_research.runs.refresh_history import refreshes_since
from deep_research.service import inputs, quick_answers
from deep_research.service.backend import Backend
from deep_research.service.changes import start_adding
from deep_research.service.passages_and_claims import find_claims
from deep_research.service.report_status import tally, time_of, waits
from deep_research.service.run_control import is_under_way, resume_run, start_run, update_options
from deep_research.service.views import Answer, SourceView
from deep_research.service.waiting import Watcher, wait_while_busy

NEXT_STEPS = {
    "running": "Call ask_report again with the same question. That only waits for the answer.",
    "completed": "Pass the answer on with its citations, marks and sources. If the sources did "
    "not answer, offer search=true. add_answer puts it into the report.",
    "failed": "Fix what `error` names, then ask the same again. It goes on from what is saved.",
    "cancelled": "To go on from what is saved, ask the same again.",
}
QUICK_NEXT_STEPS = NEXT_STEPS | {
    "running": "Call ask_report again with this report_id and the same question. That only waits.",
    "completed": "Pass the answer on with its citations, marks and sources. To follow up, call "
    "ask_report with this report_id. For a full report, call create_report_plan with "
    'sources=["report://" + report_id].',
}


def ask_question(
    backend: Backend, report_id: str, question: str, search: bool, options: Mapping[str, Any] | None
) -> int:
    """Start answering a question, or resume it if it is a repeat, and return its number."""
    question = inputs.text(question, Message("name_question"), MAX_DESCRIPTION)
    with backend.transaction(report_id) as transaction:
        report = transaction.report
        if search and options and report.is_quick_answer:
            options = quick_answers.with_the_web(backend, options)
        is_first_again = quick_answers.is_only_an_answer(report) and question == report.topic
        if is_first_again and not report.version:
            resume_run(backend, transaction, options)
            return quick_answers.NUMBER
        _refuse_other_options(backend, report, options)
        if is_first_again:
            return quick_answers.NUMBER
        if not report.version:
            early = Message("asked_too_early", status=report.status.value)
            raise inputs.refusal(early, "Follow get_report's next_step.")
        run = _run_of_same_question(report, question, search)
        if run is None:
            language = _answer_language(report, question)
            request = AskRequest(question, search, language, inputs.today(), report.version)
            working_copy = Section(0, one_line(question)[:MAX_TITLE], question)
            start_run(backend, transaction, request, [working_copy])
            run = transaction.report.runs[-1]
        elif run.state == "stopped":
            update_options(backend, transaction, None)
            transitions.resume(transaction, run)
    return [asked.id for asked in transaction.report.asked].index(run.id) + 1


def wait_for_answer(
    backend: Backend,
    report_id: str,
    number: int,
    deadline: float,
    watch: Watcher | None,
    language: str,
) -> Answer:
    """Return a question's answer once its run has ended, or as it stands at the deadline."""

    def is_running(report: Report) -> bool:
        return _run_of(report, number).state == "active"

    report, _ = wait_while_busy(backend, inputs.report_id(report_id), deadline, watch, is_running)
    if number == quick_answers.NUMBER and report.version > 1:
        report = backend.store.reports.at_version(report, 1)
    return _worded(backend, _answer(report, backend.passages(report), number, language), language)


def list_answers(backend: Backend, report_id: str, language: str) -> list[Answer]:
    report = backend.load(report_id)
    passages = backend.passages(report)
    numbers = range(1, len(report.asked) + 1)
    return [_worded(backend, _answer(report, passages, n, language), language) for n in numbers]


def cancel_question(backend: Backend, report_id: str, number: int) -> None:
    with backend.transaction(report_id, reload_settings=False) as transaction:
        transitions.stop(transaction, _run_of(transaction.report, number), None)


def add_answer(
    backend: Backend, report_id: str, number: int, title: str | None, after: int | None
) -> Report:
    if title:
        title = one_line(inputs.text(title, Message("name_title"), MAX_TITLE))
    request = AddRequest(title, after, answer=number)
    report = backend.load(report_id)
    if number in added_answers(backend, report):
        raise InputError(Message("answer_already_added", number=number))
    with backend.transaction(report_id) as transaction:
        run = _question(transaction.report, number)
        if run.state != "done":
            raise InputError(Message("not_answered", number=number))
        if not is_under_way(transaction.report, request):
            [answer] = run.sections
            start_adding(
                backend, transaction, request, replace(answer, title=title or answer.title)
            )
    return transaction.report


def added_answers(backend: Backend, report: Report) -> dict[int, int]:
    """Return, by an answer's number, the id of the report's section that was made of it."""
    present = {section.id for section in report.sections}
    added = {}
    known: set[int] = set()
    for version in backend.store.reports.versions(report.id)[: report.version]:
        ids = {section_id for section_id, _ in version.sections}
        request = report.run(version.run_id).request
        if isinstance(request, AddRequest) and request.answer:
            for section_id in (ids - known) & present:
                added[request.answer] = section_id
        known |= ids
    return added


def _refuse_other_options(
    backend: Backend, report: Report, options: Mapping[str, Any] | None
) -> None:
    """Refuse options that differ from the report's, since a question must not change those."""
    if options:
        settings, any_path = backend.settings, backend.any_path
        given = inputs.options(options, settings, any_path, report.options, report.defaults)
        if replace(report, options=given).chosen != report.chosen:
            raise InputError(Message("options_of_follow_up"))


def _worded(backend: Backend, answer: Answer, language: str) -> Answer:
    """Word the answer's messages, with one more warning if no worker will take the question."""
    if answer.status == "running" and not (backend.settings.autostart_worker or backend.workers()):
        warnings = [*answer.messages, Message("question_needs_worker")]
        answer = answer.with_messages(warnings, answer.cause)
    return answer.worded(language)


def _run_of_same_question(report: Report, question: str, search: bool) -> Run | None:
    """Return the run that this question repeats: the latest about this version, or any at work."""
    for run in reversed(report.asked):
        request = run.request_as(AskRequest)
        latest = run is report.asked[-1] and request.version == report.version
        # A refresh may find a source changed, and yet add no version.
        latest = latest and not refreshes_since(report, run)
        # An answer that has searched serves either way, but a stopped search is resumed only if
        # the caller asks for a search again.
        serves = request.search == search or (request.search and run.state != "stopped")
        if request.question == question and serves and (latest or run.state == "active"):
            return run
    return None


def _answer_language(report: Report, question: str) -> str:
    """Return the language of the question, or the report's where that code is more exact.

    A question often can't show its Chinese script, since many characters are in both.
    """
    found = detect_language(question) if any(map(str.isalpha, question)) else ""
    if found == detect_language(report.topic) and not report.language.startswith("zh"):
        return report.language  # The planner may have corrected the very same guess.
    return report.language if report.language.startswith(found) else found


def _question(report: Report, number: int) -> Run:
    if not 1 <= number <= len(report.asked):
        unknown = Message("unknown_question", number=number, count=len(report.asked))
        raise inputs.refusal(unknown, "Call list_answers.")
    return report.asked[number - 1]


def _run_of(report: Report, number: int) -> Run:
    """Return the run that answers the question with this number, which may be a quick answer's."""
    is_quick = number == quick_answers.NUMBER and report.is_quick_answer
    return report.runs[0] if is_quick else _question(report, number)


def _answer(
    report: Report, passages: Mapping[int, SavedPassage], number: int, language: str
) -> Answer:
    run = _run_of(report, number)
    if run.is_question:
        [written], request = run.sections, run.request_as(AskRequest)
    else:
        [written] = report.sections
        request = AskRequest(report.topic, True, report.language, report.date, version=0)
        report = replace(report, sections=())
    done = run.state == "done"
    stopped = "failed" if run.error else "cancelled"
    status = {"active": "running", "done": "completed"}.get(run.state, stopped)
    # The text stays hidden until it has been checked.
    section = written if done else replace(written, text="", claims=())
    sources = sources_beside(report, passages, section)
    claims = find_claims(
        replace(report, sections=(*report.sections, section)), passages, None, language
    )
    warnings = [*waits(report, run), *(w for step in report.steps_of(run) for w in step.warnings)]
    answer = Answer(
        report_id=report.id,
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
        next_step=(NEXT_STEPS if run.is_question else QUICK_NEXT_STEPS)[status],
    )
    return answer.with_messages(list(dict.fromkeys(warnings)), run.error)
