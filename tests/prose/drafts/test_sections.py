"""A draft's headings become a report's title and sections."""

import pytest

from deep_research.core.options import MAX_SECTIONS
from deep_research.prose.drafts.sections import DividedDraft

A, B, C = (f"https://{name}.example/page" for name in "abc")
LIST = f"\n\n1. First, {A}\n2. Second, {B}\n3. Third, {C}\n"


def outline(text):
    draft = DividedDraft(text, "en")
    return draft.title, [part.title for part in draft.parts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One.", ("", ["Text"])),
        (
            "港口报告\n一、概况\n（一）费用\n上涨。\n1. 甲\n二、建议\n降价。",
            ("港口报告", ["一、概况", "二、建议"]),
        ),
        (
            "**第一章 概况**\n\n上涨。\n\n**第二章 建议**\n\n降价。",
            ("", ["第一章 概况", "第二章 建议"]),
        ),
        ("有两点：\n一、成本\n二、需求\n都在上涨。", ("", ["Text"])),
        ("# T\n\nOne.", ("T", ["Text"])),
        ("Zero.\n\n# T\n\n## A\n\nOne.", ("T", ["Opening", "A"])),
        ("# A\n\nOne.\n\n# B\n\n## C\n\nTwo.", ("", ["A", "B"])),
        ("# T\n\n## A\n\nOne.\n\n## ---\n\nTwo.", ("T", ["A"])),
        (f"# T\n\n## A\n\nOne [1-3].\n\n## Quellen{LIST}\n## B\n\nTwo.", ("T", ["A", "B"])),
        ("# T\n\n# A\n\nOne.", ("T", ["A"])),
        ("### A\n\nOne.\n\n### B\n\nTwo.", ("", ["A", "B"])),
        (f"# T\n\n## A\n\nOne [1-3].\n\n## References{LIST}", ("T", ["A"])),
    ],
)
def test_outline(text, expected):
    assert outline(text) == expected


def test_headings_past_the_most_sections_become_subheadings():
    parts = DividedDraft("".join(f"## Part {n}\n\nText.\n\n" for n in range(80)), "en").parts
    assert len(parts) <= MAX_SECTIONS and "### Part 79" in parts[-1].stored()[0]
