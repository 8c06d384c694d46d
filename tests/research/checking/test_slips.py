"""Code stops a changed figure that a slipping checker passes, and leaves the true sentence alone."""

import pytest

from deep_research.core.records import SavedPassage
from deep_research.prose import SectionReply, StoredText
from deep_research.research.checking.verdicts import Judgement, decide_verdict

FEE = "The fee is 300 crowns."
BERTHS = "Oban has 4 berths and Mull has 6."
ROWS = "| Item | Value |\n|---|---|\n"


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
        (
            "It sold Acme 410 valves.",
            "We sold Acme 410 valves [1].",
            "We sold Acme 470 valves [1].",
        ),
        ("It lent Acme 41 staff.", "It runs on Windows 11 now [1].", "We lent Acme 47 staff [1]."),
        ("Acme was paid 410 in all.", "We paid Acme 410 [1].", "We paid Acme 470 [1]."),
        ("Valves for Acme: 410.", "We sold Acme 410 valves [1].", "We sold Acme 470 valves [1]."),
        (
            BERTHS,
            f"{ROWS}| 1 | Oban [1] |\n| 2 | Mull [1] |",
            f"{ROWS}| 4 | Oban [1] |\n| 7 | Mull [1] |",
        ),
        (
            "It has 12 berths, and sales of $300 million.",
            "| Port | Sales | Berths |\n|-|-|-|\n| | $ million | |\n| Oban | 300 | 12 [1] |",
            "| Port | Sales | Berths |\n|-|-|-|\n| | $ billion | |\n| Oban | 300 | 12 [1] |",
        ),
        (BERTHS, f"{ROWS}| 4 | Oban [1] |", f"{ROWS}| 1 | Oban [1] |"),
        (FEE, f"{ROWS}| Mooring [1] | about 300 |", f"{ROWS}| Mooring [1] | about 450 |"),
        (
            FEE,
            f"{ROWS}| Fee of 300 crowns [1] | 450 crowns |",
            "| Port | Fee | Note |\n|---|---|---|\n| Oban | 450 crowns | Cheap [1] |",
        ),
        (FEE, f"{ROWS}| Mooring [1] | Budget 450 |", f"{ROWS}| Mooring [1] | 450 crowns |"),
    ],
)
def test_only_the_changed_figure_fails(source, true, false):
    assert (verdict(source, true), verdict(source, false)) == ("supported", "unsupported")


@pytest.mark.parametrize(
    "steps",
    [
        ("Ask two employers for one.", "Check each by phone."),
        ("先比价。", "再签约。"),
        ("Two from past employers", "One from a bank"),
        ("Figures exclude VAT of 20%.", "Prices are for 2024."),
    ],
)
def test_numbered_steps_under_a_heading_named_references_are_kept_for_the_check(steps):
    reply = f"Fees rose [1].\n\n### References\n\n1. {steps[0]}\n2. {steps[1]}"
    assert [entry.text for entry in read(reply)] == ["Fees rose.", "References", *steps]


@pytest.mark.parametrize(
    ("reply", "pointed", "expected"),
    [
        ("The fine is 300 crowns [1], so take care.", False, "unchecked"),
        ("Mooring is 300 crowns [1], so book early.", True, "analysis"),
        ("The port offers these [1]:\n\n- Free rockets", False, "unchecked"),
        ("The fee is high [1], so we advise:\n\n- Book early", False, "analysis"),
    ],
)
def test_a_cited_fact_called_analysis_needs_a_sentence_of_its_source(reply, pointed, expected):
    judgement = Judgement("analysis", quotes=((1, 0, len(FEE)),) if pointed else ())
    assert decide_verdict(read(reply)[-1], judgement, [FEE], []).verdict == expected


@pytest.mark.parametrize(
    ("words", "quoted", "expected"),
    [
        ("a total failure", ["a total failure"], "unsupported"),
        ("a partial failure", ["a partial failure"], "supported"),
        ("soft landing", [], "supported"),
    ],
)
def test_a_short_quotation_is_compared_if_it_is_given_as_exact_words(words, quoted, expected):
    source = "The chair said that the plan was a partial failure."
    [entry] = read(f"The chair said that it was “{words}” [1].", source)
    judgement = Judgement("supported", quoted=quoted)
    assert decide_verdict(entry, judgement, [source], []).verdict == expected


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("Then items[1] is the second [1].", "Then items[1] is the second."),
        ("Use items[1] for that.", "Use items[1] for that."),
        ("用 items[1] 取第二个。", "用 items[1] 取第二个。"),
        ("It rose [1].\n\nCall f(sys.argv[1]).", "Call f(sys.argv[1])."),
        ("Read items[1].name first.", "Read items[1].name first."),
        ("Swap items[0] and items[1].", "Swap items[0] and items[1]."),
        ("It has boats[1] and a crane[1].", "It has boats and a crane."),
    ],
)
def test_an_index_is_no_citation(reply, text):
    assert read(reply)[-1].text == text
