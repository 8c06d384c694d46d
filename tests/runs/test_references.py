"""A cited file is named from its first page, and a reference can be corrected."""

import json
from pathlib import Path

import pytest
from docx import Document
from harness import is_editor, until
from world import Reply, error

from deep_research.errors import InputError
from deep_research.research.first_pages import confirmed

COVER = ["Harbour Outlook", "The year ahead", "Prepared by Ann Lee", "North Port Press, March 2024"]
SAID = {
    "id": 1,
    "title": "Harbour Outlook: The year ahead",
    "authors": ["Lee, Ann", "Invented, Ivan"],
    "date": "2024-03-09",
    "publisher": "North Port Press",
    "kind": "report",
}
NAMED = "Lee A. Harbour Outlook：The year ahead[R]. North Port Press，2024"


def is_naming(call):
    return "documents" in call.fields


def save_outlook(small, facts=None):
    document = Document()
    document.core_properties.author = "Tom Typist"
    for line in [*COVER, facts or small.facts]:
        document.add_paragraph(line)
    document.save(small.install.folder / "papers" / "final_v3.docx")


@pytest.fixture
def make(small, install):
    options = install.documents({})
    save_outlook(small)
    small.world.research = lambda call: {"queries": ["ferry mooring fee harbour"]}
    small.fault = lambda call: Reply(json.dumps({"documents": [SAID]})) if is_naming(call) else None
    return lambda **arguments: small.make(options=options, **arguments)


def handed_in(small, report_id=None):
    small.install.drain()
    path = small.service.export_report(report_id or small.id, "md", "gb-t-7714-2025", clean=True)
    return path.read_text("utf-8").replace("\\", "")


def test_a_file_is_named_in_the_words_of_its_first_page(small, make, world):
    report = make()
    assert "final_v3.docx, Lee, Ann, North Port Press, 2024-03" in report.content
    assert NAMED in handed_in(small) and not report.warnings
    small.service.revise_section(small.id, 2, "Shorter.")
    assert NAMED in handed_in(small) and sum(map(is_naming, world.calls)) == 1


def test_a_quick_answer_names_its_files(small, make, install):
    small.texts["Answer"] = "The ferry sails at dawn [1]."
    asked = small.service.ask_report(
        None, "When is the ferry?", options=install.documents({}), wait_seconds=0
    )
    assert NAMED in handed_in(small, asked.report_id)


def test_a_checked_draft_names_its_files(small, make, install):
    text = f"{small.facts} [1]\n\n## References\n\n1. final_v3.docx"
    checked = small.service.check_draft(text, options=install.documents({}))
    assert NAMED in handed_in(small, checked.report_id)


def test_a_lent_source_keeps_its_name_and_its_correction(small, make, world):
    lender = make().report_id
    small.service.edit_reference(lender, 1, title="港口年报")
    small.finish()
    borrower = make(sources=[f"report://{lender}"]).report_id
    assert borrower != lender and "Lee A. 港口年报[R]" in handed_in(small, borrower)
    assert sum(map(is_naming, world.calls)) == 1


def test_the_editor_does_not_wait_for_the_names(small, make, world):
    answer = small.fault

    def after_the_other(call):
        if is_naming(call) or is_editor(call):
            other = is_editor if is_naming(call) else is_naming
            until(lambda: any(map(other, world.calls)), "both calls to be in flight")
        return answer(call)

    small.fault = after_the_other
    assert not make().warnings and NAMED in handed_in(small)


def test_with_no_answer_the_report_completes_and_credits_nobody(small, make):
    answer, small.fault = small.fault, lambda call: error(402, "No.") if is_naming(call) else None
    assert "could not name them" in make().warnings[0]
    assert "[1] final_v3.docx[Z]" in handed_in(small)
    small.fault = answer
    small.service.revise_section(small.id, 2, "Shorter.")
    assert NAMED in handed_in(small) and not small.finish().warnings


@pytest.mark.parametrize(
    ("said", "page", "found"),
    [
        ({"title": "Harbour Look", "kind": "book"}, "Harbour Outlook", {}),
        ({"authors": ["Li", "ann", "a@b.org"]}, "Lisbon, ann@port.org a@b.org", {}),
        ({"authors": ["Lee, Ann"]}, "ANN LEE¹, Bo Wu²", {"authors": ["Lee, Ann"]}),
        ({"authors": "北港港务局"}, "北 港 港务局编", {"authors": ["北港港务局"]}),
        ({"date": "2024-03-01"}, "二〇二四年三月", {"date": "2024-03"}),
        ({"date": "2024"}, "No. 120245", {}),
        ({"title": 3, "authors": [None], "date": [], "kind": {}}, "3", {}),
        (
            {"title": "港口安全", "number": "GB/T 1.1—2020", "kind": "standard"},
            "GB/T 1.1-2020\n港口安全",
            {"title": "GB/T 1.1—2020 港口安全", "kind": "standard"},
        ),
    ],
)
def test_only_words_that_are_on_the_page_are_kept(said, page, found):
    assert confirmed(said, page) == found


def test_a_correction_is_a_version_that_costs_nothing_and_can_be_undone(small, make, world):
    make()
    calls = len(world.calls)
    for _ in range(2):
        small.service.edit_reference(small.id, 1, "港口年报", ["北港港务局"], publisher="")
        assert small.finish().version == 2
    assert "[1] 北港港务局. 港口年报[R]. 2024-03." in handed_in(small) and len(world.calls) == calls
    [change] = small.service.get_changes(small.id).references
    assert "Harbour Outlook" in change.before and "港口年报" in change.after
    small.service.restore_version(small.id, 1)
    assert NAMED in handed_in(small)


def test_a_correction_outlasts_a_revision_a_refresh_and_a_rewriting(small, make, world):
    make()
    small.service.edit_reference(small.id, 1, title="港口年报")
    small.finish()
    small.service.revise_section(small.id, 2, "Shorter.")
    small.finish()
    save_outlook(small, small.facts.replace("300", "350"))
    small.texts = {title: text.replace("300", "350") for title, text in small.texts.items()}
    small.service.refresh_report(small.id)
    assert "350 crowns" in handed_in(small) and "Lee A. 港口年报[R]" in handed_in(small)
    small.texts = dict.fromkeys(small.texts, "The ferry sails at dawn [1].")
    outline = json.dumps({"title": "Brief", "sections": [{"title": "Ferry", "research": True}]})
    small.fault = lambda call: Reply(outline) if call.kind == "plan" else None
    new = small.service.rewrite_report(small.id, "One page.")
    assert "Lee A. 港口年报[R]" in handed_in(small, new.report_id)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"citation": 1}, "Nothing would change"),
        ({"citation": 0, "title": "T"}, "0"),
        ({"citation": 1, "title": " "}, "title"),
        ({"citation": 1, "date": "last spring"}, "2025-03-18"),
        ({"citation": 1, "kind": "poem"}, "dataset"),
    ],
)
def test_a_bad_correction_is_refused(small, make, arguments, said):
    make()
    with pytest.raises(InputError, match=said):
        small.service.edit_reference(small.id, **arguments)
    assert small.finish().version == 1


def test_a_correction_in_the_file_is_imported(small, make):
    file = Path(make().output_path)
    typed = file.read_text("utf-8").replace("[Harbour Outlook: The year ahead]", "[港口年报]")
    file.write_text(typed.replace("Lee, Ann", "北港港务局").replace("2024-03", "2025"), "utf-8")
    with pytest.raises(InputError, match="import"):
        small.service.export_report(small.id, "html")
    small.service.import_edits(small.id)
    assert "[1] 北港港务局. 港口年报[R]. North Port Press，2025" in handed_in(small)
    assert not small.service.get_changes(small.id).changes
