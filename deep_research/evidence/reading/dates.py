"""Reads a date that a document states."""

import re
from datetime import date

DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)|(\d\d)(\d\d))(?!\d)")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
IN_WORDS = re.compile(
    rf"\b(?:(\d\d?) )?({'|'.join(MONTHS)})[a-z]*\.? (?:(\d\d?),? )?((?:19|20)\d\d)\b", re.I
)


def parse_date(text: str) -> str:
    """Return the first whole date in the text as YYYY-MM-DD, or an empty string."""
    if found := DATE.search(text):
        year, month, day = (int(part) for part in found.groups() if part)
    elif found := IN_WORDS.search(text):
        year, month = int(found[4]), MONTHS.index(found[2].lower()) + 1
        day = int(found[1] or found[3] or 0)
    else:
        return ""
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return ""
