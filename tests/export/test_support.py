"""A citation vouches for no more than its own source was found to say."""

import io
import json
import zipfile
from dataclasses import replace

import pytest
from lxml import etree, html
from openpyxl import load_workbook

from deep_research.core.records import Claim, Section
from deep_research.export.formats import render_export
from deep_research.service.passages_and_claims import find_claims

ELSEWHERE = "The support was found in [1], not here"
POINTED = ((1, 19, 47),)


@pytest.fixture
def export(report, passages):
    def export(kind, quotes=POINTED, language="en"):
        claim = Claim("Prices fell.", (1, 2), "supported", quotes=quotes)
        section = Section(1, "Costs", text="Prices fell ⟦0:1,2⟧.", claims=(claim,))
        return render_export(
            replace(report, sections=(section,), language=language), passages, kind
        )

    return export


def verdicts(page):
    spans = html.fromstring(page).find_class("dr-verdict")
    return [(span.text, "dr-supported" in span.classes) for span in spans]


@pytest.mark.parametrize(
    ("language", "here", "elsewhere"),
    [
        ("en", "Supported by the cited text", ELSEWHERE),
        ("zh", "有原文支持", "依据见来源 [1]，不在此来源中"),
    ],
)
def test_the_other_card_says_where_the_support_is(export, language, here, elsewhere):
    page = export("html", language=language)
    assert verdicts(page) == [(here, True), (elsewhere, False)]
    other = html.fromstring(page).find_class("dr-card")[1]
    assert not other.xpath("blockquote | details[@open]")
    assert other.findtext("details/p") == "Texas has 3 GW."


def test_with_no_pointer_neither_source_takes_the_credit_alone(export):
    page = export("html", quotes=())
    assert verdicts(page) == [("Supported by [1][2] taken together", True)] * 2
    assert b"<blockquote" not in page


def test_a_tooltip_quotes_only_what_was_pointed_to(export):
    with zipfile.ZipFile(io.BytesIO(export("docx"))) as package:
        document = etree.fromstring(package.read("word/document.xml"))
    assert document.xpath("//@*[local-name() = 'tooltip']") == [
        "Supported by the cited text — Prices fell to a record low.",
        ELSEWHERE,
    ]


def test_json_tells_a_quotation_from_a_passage(export):
    [claim] = json.loads(export("json"))["sections"][0]["claims"]
    assert claim["supported_by"] == [1]
    assert [evidence["is_quotation"] for evidence in claim["evidence"]] == [True, False]


def test_a_listed_claim_names_the_source_that_bears_it_out(report, passages):
    first, failed, *_ = find_claims(report, passages, None, "en")
    assert (first.citations, first.supported_by, failed.supported_by) == ([1, 2], [1], [])


def test_a_workbook_says_it_in_the_other_row(export):
    rows = [row for sheet in load_workbook(io.BytesIO(export("xlsx"))) for row in sheet.values]
    assert [ELSEWHERE in row for row in rows if "Prices fell." in row] == [False, True]
