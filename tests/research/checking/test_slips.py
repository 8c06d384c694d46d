"""Code stops a changed figure that a slipping checker passes, and leaves the true sentence alone."""

import pytest

from deep_research.core.records import SavedPassage
from deep_research.prose import SectionReply, StoredText
from deep_research.research.checking.verdicts import Judgement, decide_verdict

FEE = "The fee is 300 crowns."


def read(reply, source=FEE):
    passages = {1: SavedPassage(1, "https://a.test", "Harbour", source)}
    return StoredText(*SectionReply(reply, title="Fees", passages=passages).finish()).entries


def verdict(source, sentence):
    judgement = Judgement("supported", proposed=["450", "5%"])
    return decide_verdict(read(sentence, source)[-1], judgement, [source], []).verdict


@pytest.mark.parametrize(
    ("source", "true", "false"),
    [
        ("10^6 cells", "It has $10^{6}$ cells [1].", "It has $10^{9}$ cells [1]."),
        ("3×10^6", r"It is $3 \times 10^{6}$ [1].", r"It is $3 \times 10^{9}$ [1]."),
        ("PMI为49.5。", "制造业PMI 49.5[1]。", "制造业PMI 51.5[1]。"),
        (FEE, "It is 300 crowns [1], so budget 450.", "According to the port [1], it is 450."),
        (FEE, "费用为300克朗[1]，建议预留450克朗。", "据港务局[1]，费用为450克朗。"),
        (FEE, "It is 300 crowns [1], and tax is 5%†.", "It is 450 crowns [1], and tax is 5%†."),
    ],
)
def test_only_the_changed_figure_fails(source, true, false):
    assert (verdict(source, true), verdict(source, false)) == ("supported", "unsupported")


@pytest.mark.parametrize(
    "steps", [("Ask two employers for one.", "Check each by phone."), ("先比价。", "再签约。")]
)
def test_numbered_steps_under_a_heading_named_references_are_kept_for_the_check(steps):
    reply = f"Fees rose [1].\n\n### References\n\n1. {steps[0]}\n2. {steps[1]}"
    assert [entry.text for entry in read(reply)] == ["Fees rose.", "References", *steps]
