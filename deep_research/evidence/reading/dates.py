"""Reads a date that a document states."""

import re
from collections.abc import Iterable
from datetime import date
from itertools import pairwise

from deep_research.evidence.document import Block

DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)|(\d\d)(\d\d))(?!\d)")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
IN_WORDS = re.compile(
    rf"\b(?:(\d\d?)[ -])?({'|'.join(MONTHS)})[a-z]*\.?[ -](?:(\d\d?),? )?((?:19|20)\d\d)\b", re.I
)
LONGEST_DATE_LINE = 200
# The first kind of label that a document has is the one that dates it.
LABELS = [
    re.compile(rf"(?:^|[.|·©)\d] |[|·])(?:{words})(?: on)?[:：]? ?(.{{8,30}})", re.I)
    for words in (
        "published|posted|发布时间|发布日期|发表于",
        "(?:this page was )?(?:last )?(?:updated?|modified|edited|revised)"
        "|(?:最[后近])?(?:更新|修改)(?:时间|日期|于)?",
        "created|创建(?:时间|日期|于)",
    )
]


def labelled_date(blocks: Iterable[Block]) -> str:
    """Return the date in a short line such as "Last updated 2024-05-31", or an empty string.

    Several dates under one label belong to the entries of a list, and not to the document.
    """
    lines = [
        f"{block.term} {block.text}".strip()
        for block in blocks
        if block.kind in ("paragraph", "item") and len(block.text) <= LONGEST_DATE_LINE
    ]
    # In plain text, a label may have its value in the next paragraph.
    lines += [f"{label} {value}" for label, value in pairwise(lines) if label.endswith((":", "："))]
    for label in LABELS:
        values = (found[1] for text in lines if (found := label.search(text)))
        dates = {parse_date(text) for text in values if DATE.match(text) or IN_WORDS.match(text)}
        if len(dates - {""}) == 1:
            return max(dates)
    return ""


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
