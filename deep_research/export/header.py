"""Words the lines under a report's title that say whom it is for, who sends it, and its date."""

from dataclasses import dataclass
from datetime import date

from deep_research.core.records import Report
from deep_research.evidence.text import one_line
from deep_research.export.options import DEFAULT_OPTIONS, ExportOptions
from deep_research.messages import Message, wording_for


@dataclass(frozen=True)
class HeaderLine:
    label: str
    """This is set in bold, with a space after it. It may be empty."""
    text: str


def header_of(report: Report, options: ExportOptions = DEFAULT_OPTIONS) -> list[HeaderLine]:
    """Return the header of a format that has no pages. It is empty if it would name nobody."""
    if options.layout == "memo":
        return memo_header(report, options)
    names = (report.reader, options.to, options.author, options.organization)
    return cover_lines(report, options) if any(map(one_line, names)) else []


def memo_header(report: Report, options: ExportOptions) -> list[HeaderLine]:
    """Return To, From and Date. A memo that was asked for has all three, even with a name missing."""
    language = report.language
    names = filter(None, map(one_line, (options.author, options.organization)))
    sender = Message("label_between_names").worded(language).join(names)
    lines = [
        HeaderLine(Message("label_to").worded(language), one_line(options.to or report.reader)),
        HeaderLine(Message("label_from").worded(language), sender),
        HeaderLine(Message("label_date").worded(language), _day(report)),
    ]
    return [line for line in lines if line.text or options.layout == "memo"]


def cover_lines(report: Report, options: ExportOptions) -> list[HeaderLine]:
    """Return a line for the reader, the organization and the author, where known, and the date."""
    to, day = (Message(name).worded(report.language) for name in ("label_to", "label_date"))
    reader = one_line(options.to or report.reader)
    names = filter(None, map(one_line, (options.organization, options.author)))
    senders = [HeaderLine("", name) for name in names]
    is_chinese = wording_for(report.language) != "en"
    addressed = HeaderLine("", to + reader) if is_chinese else HeaderLine(to, reader)
    dated = HeaderLine(day if reader and not (senders or is_chinese) else "", _day(report))
    return [*([addressed] if reader else []), *senders, dated]


def _day(report: Report) -> str:
    day = date.fromisoformat(report.date)
    if wording_for(report.language) != "en":
        return f"{day.year}年{day.month}月{day.day}日"
    # An English month would be out of place in a third language.
    is_english = report.language.lower().partition("-")[0] == "en"
    return f"{day.day} {day:%B %Y}" if is_english else report.date
