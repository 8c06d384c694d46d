"""Words the lines under a report's title that say whom it is for, and its date."""

from dataclasses import dataclass
from datetime import date

from deep_research.core.records import Report
from deep_research.evidence.text import one_line
from deep_research.messages import Message, wording_for


@dataclass(frozen=True)
class HeaderLine:
    label: str
    """This is set in bold, with a space after it. Chinese has none, and is all plain `text`."""
    text: str


def header_of(report: Report) -> list[HeaderLine]:
    """Return the line for the reader and the line for the date, or none if there is no reader."""
    if not (reader := one_line(report.reader)):
        return []
    language, day = report.language, date.fromisoformat(report.date)
    to = Message("label_to").worded(language)
    if wording_for(language) != "en":
        return [
            HeaderLine("", f"{to}{reader}"),
            HeaderLine("", f"{day.year}年{day.month}月{day.day}日"),
        ]
    # An English month would be out of place in a third language.
    is_english = language.lower().partition("-")[0] == "en"
    written = f"{day.day} {day:%B %Y}" if is_english else report.date
    return [HeaderLine(to, reader), HeaderLine(Message("label_date").worded(language), written)]
