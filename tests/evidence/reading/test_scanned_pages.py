"""Scanned pages are read one by one, and then joined."""

from dataclasses import replace

import pytest

from deep_research.evidence.document import Document, Picture
from deep_research.evidence.passage_splitting import split_passages
from deep_research.evidence.reading.pictures import blocks_in_reply, with_scans_read

HEADER = "| Port | Boats | Fees |\n|---|---|---|\n"
BREST = f"{HEADER}| Brest | 120 | 3,400 |"


def joined(*pages, margin=""):
    readings = {
        f"page {n}": [replace(b, in_margin=b.text == margin) for b in blocks_in_reply(page)]
        for n, page in enumerate(pages, 1)
    }
    scans = tuple(Picture(key, n) for n, key in enumerate(readings, 1))
    return with_scans_read(Document("file:///a.pdf", "a", "", scans=scans), readings)


@pytest.mark.parametrize(
    "rest", [f"{HEADER}| Caen | 80 | 2,150 |", "| Caen | 80 | 2,150 |\n|---|---|---|"]
)
def test_a_table_goes_on_overleaf_and_each_row_keeps_its_picture(rest):
    document = joined(f"{BREST}\n\n— 7 —", f"{rest}\n\n— 8 —")
    [table] = document.blocks
    assert [row[0] for row in table.rows] == ["Port", "Brest", "Caen"]
    last = split_passages(Document.from_json(document.to_json()))[-1]
    assert (last.page, last.picture) == (2, "page 2") and "Fees" in last.text


@pytest.mark.parametrize(
    "rest",
    [
        "| Port | Staff | Wages |\n|---|---|---|\n| Caen | 8 | 900 |",
        f"In 2020\n\n{HEADER}| Caen | 80 | 2,150 |",
    ],
)
def test_another_table_stays_apart(rest):
    assert sum(bool(block.rows) for block in joined(BREST, rest).blocks) == 2


def test_only_a_line_in_the_margin_is_a_running_head():
    pages = [f"Harbour forms\n\nBerth {n}\n\nApproved" for n in (1, 2, 3)]
    text = joined(*pages, margin="Harbour forms").text
    assert [text.count(words) for words in ("Harbour", "Berth", "Approved")] == [1, 3, 3]
