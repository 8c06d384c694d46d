"""A sentence is checked again when the words that it stands under change, whoever changes them."""

import json
from pathlib import Path

import pytest
from small_report import BERTHS, FEE, FERRY

pytestmark = pytest.mark.slow

TABLE = "| Item | Count |\n|---|---|\n| Berths | 85 [1] |"
FORMS = {
    "bold caption": f"**Winter**\n\n{TABLE}",
    "caption of two sentences": f"Winter counts. They are unaudited.\n\n{TABLE}",
    "caption of two lines": f"**Winter**\n\nUnit: berths\n\n{TABLE}",
    "caption below": f"{TABLE}\n\n*Winter counts*",
    "header": TABLE.replace("Count", "Winter"),
    "lead": f"Winter:\n\n- {BERTHS}",
    "lead with no colon": f"Winter\n\n- {BERTHS}",
    "outer lead": f"Winter:\n\n- North:\n  - {BERTHS}",
    "outer item": f"- Winter\n  - {BERTHS}",
    "bold line": f"**Winter**\n\n{BERTHS}",
    "bold line further up": f"**Winter**\n\nBook early.\n\n{BERTHS}",
    "bold opening": f"**Winter:** Book early. {BERTHS}",
    "plain heading": f"一、Winter\n\n{BERTHS}",
    "plain caption of two lines": f"表1 Winter\n\n（单位：个）\n\n{TABLE}",
    "quoted caption": f"> Winter\n\n{TABLE}",
    "notes below": f"{TABLE}\n\nSource: the port.\n\n注：Winter数据。未经审计。",
    "lead of two sentences": f"These are for Winter. See below:\n\n- {BERTHS}",
    "row over a group": TABLE.replace("| Berths", "| Winter | |\n| Berths"),
    "second header row": TABLE.replace("| Berths", "| Kind | Winter |\n| Berths"),
    "lead above a paragraph": f"These are for Winter.\n\nBook early.\n\n- {BERTHS}",
    "lead above two paragraphs": f"Winter:\n\nBook early.\n\nPay late.\n\n- {BERTHS}",
    "antecedent": "The Winter quay is cheap. It has 85 berths [1].",
    "antecedent further back": "The Winter quay is cheap. It is old. It has 85 berths [1].",
    "antecedent in the last paragraph": "The Winter quay is cheap.\n\nIts berths number 85 [1].",
    "antecedent in the last item": "- The Winter quay is cheap.\n- It has 85 berths [1].",
    "name that is understood": f"Winter is cheap. {BERTHS}",
    "subject left out": "Winter码头很便宜。共有85个泊位[1]。",
    "heading": f"### Winter\n\n{BERTHS}",
    "outer heading": f"### Winter\n\n#### North\n\n{BERTHS}",
}


def start(small, form):
    """Make a report whose third section ends with the form, and whose checker then doubts all."""
    small.texts["Fee"] = f"{FEE}\n\n{FERRY}\n\n{form}"
    report = small.make()
    assert report.citations.unsupported == 0
    small.world.judge = lambda claim: {"verdict": "unsupported" if "[" in claim else "analysis"}
    small.world.calls.clear()
    return report


def failed(small):
    small.finish()
    return [c.sentence for c in small.service.get_claims(small.id, "unsupported")]


def shown_to_checker(small):
    return "".join(call.last for call in small.world.calls if "<claim " in call.text)


@pytest.mark.parametrize("form", FORMS)
def test_an_edit_reopens_only_what_stands_under_the_changed_words(small, form):
    start(small, FORMS[form])
    small.service.edit_section(small.id, 3, small.text(3).replace("Winter", "Summer"))
    [sentence] = failed(small)
    assert "85" in sentence and "Summer" in shown_to_checker(small)


@pytest.mark.parametrize("form", ["outer heading", "name that is understood"])
@pytest.mark.parametrize("how", ["import", "revise"])
def test_an_import_and_a_revision_do_too(small, how, form):
    file = Path(start(small, FORMS[form]).output_path)
    if how == "import":
        file.write_text(file.read_text("utf-8").replace("Winter", "Summer"), "utf-8")
        small.service.import_edits(small.id)
    else:
        small.texts["Fee"] = small.texts["Fee"].replace("Winter", "Summer")
        small.service.revise_section(small.id, 3, "Make it summer.")
    assert failed(small) == ["The harbour has 85 berths."]


@pytest.mark.parametrize(
    "form", [FORMS["caption of two sentences"], "Winter counts. They show 85 berths [1]."]
)
def test_the_editors_edit_does_too_and_is_dropped_if_a_row_then_fails(small, form):
    start(small, form)
    small.editor_replaces({"Winter counts.": "Summer counts."})
    small.service.edit_section(small.id, 2, "Sail early.")
    assert failed(small) == [] and "Winter counts." in small.text(3)
    assert "Summer counts." in shown_to_checker(small)
    assert [warning.id for warning in small.finish().messages] == ["sections_may_be_outdated"]


def test_a_new_title_reopens_its_section_and_mending_it_clears_the_flags(small):
    start(small, BERTHS)
    small.service.edit_section(small.id, 2, title="Cancelled sailings")
    assert failed(small) == ["The ferry sails at dawn."]
    assert 'under="Cancelled sailings"' in shown_to_checker(small)
    small.world.judge = lambda claim: {"verdict": "supported"}
    small.service.edit_section(small.id, 2, title="Sailings")
    assert failed(small) == [] and not small.install.rows(small.id).section(2).by_user


def test_a_number_that_names_no_source_stays_flagged_under_a_new_title(small):
    small.make()
    small.service.edit_section(small.id, 2, "The ferry sails at dawn [1][9].")
    small.finish()
    small.service.edit_section(small.id, 2, title="Sailings")
    assert len(failed(small)) == 1 and small.text(2).endswith("[unverified]")


def test_a_dollar_sign_is_a_change(small):
    start(small, BERTHS)
    small.service.edit_section(small.id, 3, small.text(3).replace("300", "$300"))
    assert failed(small) == ["The mooring fee is $300 crowns."]


def test_a_flagged_title_is_counted_listed_and_exported(small):
    small.make()
    small.service.edit_section(small.id, 2, title="Ferry fares rose 97%")
    assert small.finish().citations.unsupported == 1
    [claim] = small.service.get_claims(small.id, "unsupported")
    assert (claim.section_id, claim.sentence) == (2, "Ferry fares rose 97%")
    assert "97%" in claim.reason
    exported = json.loads(small.service.export_report(small.id, "json").read_text("utf-8"))
    titles = [part["title_claim"] for part in (exported, *exported["sections"])]
    assert [title and title["verdict"] for title in titles] == [None, None, "unsupported", None]
    small.service.edit_section(small.id, 2, title="Ferry")
    assert small.finish().citations.unsupported == 0
    assert small.service.get_report(small.id, version=2).citations.unsupported == 1
