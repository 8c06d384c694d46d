"""Shows what a report knows of a reference, and corrects it."""

from collections.abc import Sequence

from deep_research.core.bibliography import WORK_KINDS, Description
from deep_research.core.options import MAX_TITLE
from deep_research.core.records import Report
from deep_research.core.requests import EditRequest
from deep_research.errors import InputError
from deep_research.evidence.text import one_line
from deep_research.export.options import ExportOptions
from deep_research.export.sources import number_sources, source_numbered
from deep_research.export.styles.cited_work import cited_work, issue_date
from deep_research.messages import Message
from deep_research.service import inputs
from deep_research.service.backend import Backend
from deep_research.service.changes import require_completed
from deep_research.service.exports import source_details
from deep_research.service.run_control import is_under_way, start_run

MOST_AUTHORS = 5000


def get_reference(backend: Backend, report: Report, citation: int) -> Description:
    """Return every field of a reference, as the styles of references have it."""
    source = source_numbered(number_sources(report, backend.passages(report)), citation)
    options = ExportOptions(source_details=source_details(backend, report, [source]))
    work = cited_work(report, source, options)
    return Description(
        title=source.name,
        authors=[", ".join(name) for name in work.authors],
        date=work.date,
        publisher=work.publisher,
        kind=work.kind,
    )


def edit_reference(
    backend: Backend, report_id: str, citation: int, correction: Description
) -> Report:
    with backend.transaction(report_id) as transaction:
        report = transaction.report
        if not report.version:
            require_completed(report)
        source = source_numbered(number_sources(report, transaction.passages()), citation)
        order = [section.id for section in report.sections]
        corrections = {source.reference: correction}
        request = EditRequest(report.title, order, report.version, corrections=corrections)
        if not is_under_way(report, request):
            require_completed(report)
            earlier = report.bibliography.get(source.reference, {}).get("corrected", {})
            if earlier | correction != earlier:
                start_run(backend, transaction, request)
    return transaction.report


def correction_of(
    title: str | None,
    authors: Sequence[str] | None,
    date: str | None,
    publisher: str | None,
    kind: str | None,
) -> Description:
    """Check the fields that were given. Any but the title and the kind may be emptied."""
    correction = Description()
    if title is not None:
        correction["title"] = one_line(inputs.text(title, Message("name_title"), MAX_TITLE))
    if authors is not None:
        given = [authors] if isinstance(authors, str) else authors
        if len(given) > MOST_AUTHORS:
            raise InputError(Message("reference_too_many_authors", most=MOST_AUTHORS))
        names = (_line(name, Message("name_reference_author")) for name in given)
        correction["authors"] = list(filter(None, names))
    if date is not None:
        correction["date"] = issue_date(str(date))
        if str(date).strip() and not correction["date"]:
            raise InputError(Message("reference_date_invalid"))
    if publisher is not None:
        correction["publisher"] = _line(publisher, Message("name_reference_publisher"))
    if kind is not None:
        known = [name for name in WORK_KINDS if name == kind.strip().lower()]
        if not known:
            raise InputError(Message("reference_kind_unknown", names=WORK_KINDS))
        correction["kind"] = known[0]
    if not correction:
        raise InputError(Message("reference_edit_what"))
    return correction


def _line(text: str, name: Message) -> str:
    return one_line(inputs.text(text, name, MAX_TITLE)) if text.strip() else ""
