"""Sets a table as an editor would: figures to the right, and one source named once."""

import re
from collections.abc import Sequence
from dataclasses import replace

from deep_research.evidence.claims.figures import find_figures, narrowed
from deep_research.evidence.currencies import CURRENCY
from deep_research.export.chart_cells import amount_in
from deep_research.export.chart_periods import is_period
from deep_research.export.charts import width_of
from deep_research.export.layout import Citation, Flag, Inline, StyledText, TableBlock

_LONGEST_UNIT = 14
"""A cell with more than this beside its digits, in Latin characters, is a phrase."""


def printed(table: TableBlock) -> TableBlock:
    """Return the table as it is shown, without the citations that its `sources` replace."""
    if table.sources:
        rows = [table.rows[0], *([_uncited(cell) for cell in row] for row in table.rows[1:])]
        # A column that held only citations has nothing left to show.
        kept = [
            n
            for n in range(len(table.alignments))
            if any(row[n] for row in rows[1:]) or not any(row[n] for row in table.rows[1:])
        ] or [0]
        sides = [table.alignments[n] for n in kept]
        table = replace(table, rows=[[row[n] for n in kept] for row in rows], alignments=sides)
    sides = [
        "right"
        if n and side == "left" and _has_figures([row[n] for row in table.rows[1:]])
        else side
        for n, side in enumerate(table.alignments)
    ]
    return replace(table, alignments=sides)


def citations_by_row(table: TableBlock) -> list[list[Citation]]:
    """Return what `printed` takes from each row under the header, for pages that can open them."""
    return [
        list({i.anchor: i for cell in row for i in cell if isinstance(i, Citation)}.values())
        for row in table.rows[1:]
    ]


def _uncited(cell: Sequence[Inline]) -> list[Inline]:
    left: list[Inline] = [inline for inline in cell if not isinstance(inline, Citation)]
    return left if any(not isinstance(i, StyledText) or i.text.strip() for i in left) else []


def _has_figures(column: Sequence[Sequence[Inline]]) -> bool:
    """Tell whether a column has amounts, and at most a few short words such as "n/a" among them."""
    texts = [
        narrowed("".join(i.text for i in cell if not isinstance(i, Citation | Flag))).strip()
        for cell in column
    ]
    texts = [text for text in texts if re.search(r"\w", text)]
    if all(map(is_period, texts)):
        return False
    others = [text for text in texts if not _is_amount(text)]
    return 2 * len(others) < len(texts) and all(width_of(t) <= _LONGEST_UNIT for t in others)


def _is_amount(text: str) -> bool:
    figures = find_figures(text)
    if not figures or any(f.kind in ("date", "name", "version") for f in figures):
        return False
    # A number after a word is part of a name, as in "PEP 751", unless the word is as in "about 40".
    first = figures[0]
    is_name = re.search(r"[^\W\d]", re.sub(CURRENCY, "", text[: first.start])) and not first.hedge
    words = "".join(re.findall(r"[^\W\d]", text))
    return width_of(words) <= _LONGEST_UNIT and (not is_name or bool(amount_in(text)))
