"""A bold line above a table becomes its caption, unless it is a sentence or cites."""

from dataclasses import replace

import pytest

from deep_research.core.records import Section
from deep_research.export.layout import lay_out
from deep_research.prose import SectionReply

TABLE = "| Year | Sales (<b>t) |\n|-|-|\n| 2021 | 311 [1] |\n| 2022 | 777 [1] |\n| 2023 | 405 [1] |"


@pytest.mark.parametrize(
    ("line", "caption"),
    [
        ("**Table 3. Sales by year**", "Sales by year"),
        ("**Table salt**", "Table salt"),
        ("**Sales rose.**", ""),
        ("**Sales by year [1]**", ""),
    ],
)
def test_a_bold_line_is_its_tables_caption(report, passages, line, caption):
    reply = f"{line}\n\n<!-- chart: line -->\n{TABLE.replace('777', 'over 777')}"
    text, claims = SectionReply(reply, title="", passages=passages).finish()
    claims = tuple(replace(claim, verdict="supported") for claim in claims)
    section = Section(1, "Heading", text=text, claims=claims)
    [part] = lay_out(replace(report, sections=(section,)), passages).sections
    *above, table = part.blocks
    assert (table.caption, len(above)) == ((caption, 0) if caption else ("Heading", 1))
    assert "bounds and other units are not drawn" in table.figures[0].note[0].text
