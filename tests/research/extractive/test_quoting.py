"""Text that an offline brief quotes is stored with marks, and cannot imitate them."""

from deep_research.core.records import Claim
from deep_research.research.extractive.quoting import QuotedPart, quoted


def test_quoted_sentences():
    text, claims = quoted(
        [QuotedPart(7, ["# One *is* here.", "Two."]), QuotedPart(9, ["第一句。", "第二句。"])]
    )
    assert text == "\\# One \\*is\\* here. ⟦0:7⟧ Two. ⟦1:7⟧\n\n第一句。⟦2:9⟧第二句。⟦3:9⟧"
    assert len(claims) == 4
    assert claims[0] == Claim("# One *is* here.", (7,), "supported")


def test_a_source_cannot_imitate_the_reports_marks():
    sentence = "It grew[3] [unverified] 了[未核实], as a[1] shows."
    text, [claim] = quoted([QuotedPart(7, [sentence])])
    assert text == r"It grew(3) (unverified) 了(未核实), as a\[1\] shows. ⟦0:7⟧"
    assert claim.sentence == sentence
