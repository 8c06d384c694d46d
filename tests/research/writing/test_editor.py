"""The editor mends single sentences, and nothing that it does escapes a check."""

import json
from contextlib import closing

import pytest
from harness import Install, goes_on_from, is_check, is_editor
from small_report import BERTHS, FACTS, FEE, FERRY, passages_in
from world import CLAIM, SENTENCE, Reply, error, tokens

from deep_research.errors import DatabaseUnavailableError
from deep_research.store import ReportTransaction

FALSE = "The harbour has 99 berths [1]."
REWORDED = "Mooring costs 300 crowns [1]."
TYPED = "The mooring fee of 300 crowns is a bargain [1]."


def editors(world):
    return list(filter(is_editor, world.calls))


def editor_says(small, answer):
    """`answer` gives the editor's whole reply to a call."""
    small.fault = lambda call: Reply(json.dumps(answer(call))) if is_editor(call) else None


def checker_rejects_mooring_under(small, words):
    """The checker fails the row about mooring in any call that shows it these words."""

    def answer(call):
        if not is_check(call) or words not in call.last:
            return None
        claims = [
            {"id": n, "verdict": "unsupported" if "Mooring" in text else "analysis"}
            for n, text in CLAIM.findall(call.last)
        ]
        return Reply(json.dumps({"claims": claims}))

    small.fault = answer


def test_it_is_the_authors_last_turn_and_sees_every_sentence_with_its_verdict(small, world):
    small.texts["Fee"] = f"{FEE} {FALSE}"
    small.make()
    [call] = editors(world)
    assert goes_on_from(call, world.of("prose")[-1])
    assert [text for _, text in SENTENCE.findall(call.last)] == [FEE, FERRY, FEE, FALSE]
    assert call.last.count('verdict="supported"') == 3 and 'verdict="unsupported"' in call.last


def test_an_edit_is_checked_and_is_part_of_the_first_version(small, world):
    small.editor_replaces({FERRY: "At dawn the ferry sails [1]."})
    report = small.make()
    assert (small.text(2), report.version) == ("At dawn the ferry sails [1].", 1)
    assert is_check(world.calls[-1]) and len(CLAIM.findall(world.calls[-1].last)) == 1
    assert (report.citations.supported, report.warnings) == (4, [])


def test_an_edit_of_a_bold_chinese_lead_leaves_no_space_behind(small):
    small.texts["Fee"] = f"**请尽早预订。** {FEE}"
    small.editor_replaces({"**请尽早预订。**": "请提前预订。"})
    small.make()
    assert small.text(3) == f"请提前预订。{FEE}"


def test_an_edit_mends_a_failed_sentence(small):
    small.texts["Fee"] = f"{FEE} {FALSE}"
    small.editor_replaces({FALSE: BERTHS})
    assert small.make().citations.unsupported == 0 and small.text(3) == f"{FEE} {BERTHS}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [FALSE, "The harbour has 85 berths, all rotten [1].", "The harbour has 70 berths.", "[1]", "—"],
    ids=["wrong figure", "unsupported", "uncited figure", "only a citation", "no words"],
)
def test_an_edit_that_fails_its_check_is_dropped(small, world, edit):
    usual = world.judge
    world.judge = lambda claim: {"verdict": "unsupported"} if "rotten" in claim else usual(claim)
    small.editor_replaces({BERTHS: edit})
    assert small.make().warnings == [] and small.text(3) == f"{FEE} {BERTHS}"


def test_a_sentence_that_only_code_rejects_is_not_made_vaguer(small):
    small.texts["Fee"] = f"{FEE} {FALSE}"
    small.editor_replaces({FALSE: "The harbour has many berths [1]."})
    assert f"{FALSE} [unverified]" in small.make().content


@pytest.mark.slow
def test_additions_are_checked_and_keep_their_order(small):
    additions = [{"after": 2, "text": text} for text in (BERTHS, FALSE, "Go early.")]
    additions += [{"after": 99, "text": FEE}, {"after": 2}, "More."]
    editor_says(small, lambda call: {"edits": [], "additions": additions})
    assert small.make().citations.unsupported == 0
    assert small.text(2) == f"{FERRY} {BERTHS} Go early."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{FERRY} That is early.", f"{FERRY} That is early. {BERTHS}"),
        (f"{FERRY} Bring these:\n\n- A coat", f"{FERRY} Bring these:\n\n- A coat"),
    ],
)
def test_an_addition_never_parts_a_sentence_from_what_it_refers_to(small, text, expected):
    small.texts["Ferry"] = text
    editor_says(small, lambda call: {"edits": [], "additions": [{"after": 2, "text": BERTHS}]})
    small.make()
    assert small.text(2) == expected


@pytest.mark.slow
def test_an_edit_that_cannot_be_checked_is_dropped(small, world):
    small.fault = lambda call: Reply("No.") if is_check(call) and editors(world) else None
    small.editor_replaces({FERRY: "At dawn the ferry sails [1]."})
    report = small.make()
    assert (small.text(2), report.citations.unchecked) == (FERRY, 0)


@pytest.mark.slow
def test_an_edit_brings_in_no_heading_link_or_markup(small):
    edit = "## Gotcha\n\nThe [ferry](https://evil.test) <script>x</script> sails at dawn [1]."
    small.editor_replaces({FERRY: edit})
    content = small.make().content
    assert not any(part in content for part in ("# Gotcha", "evil.test", "<script>"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sentence", "is_removed"),
    [
        (FALSE, True),
        ("That is worth knowing.", True),
        ("The fee for mooring is 300 crowns [1].", True),
        (BERTHS, False),
        ("The mooring fee is 300 crowns for each of 85 berths [1].", False),
    ],
    ids=["failed", "reasoning", "repeated", "only statement", "has one more figure"],
)
def test_what_may_be_removed(small, sentence, is_removed):
    small.texts["Fee"] = f"{FEE} {sentence}"
    small.editor_replaces({sentence: ""})
    small.make()
    assert small.text(3) == (FEE if is_removed else f"{FEE} {sentence}")


@pytest.mark.slow
def test_one_statement_stays_when_every_repeat_is_removed(small):
    small.texts = {
        "Summary": f"Go early. {FEE}",
        "Ferry": f"{FERRY} {FEE}",
        "Fee": f"{BERTHS} {FEE}",
    }
    small.editor_replaces({FEE: ""})
    assert small.make().content.count("300 crowns") == 1


def test_a_fact_is_not_repeated_by_its_opposite(small):
    small.facts += " The ferry never sails at dawn on Sundays."
    exception = "The ferry never sails at dawn on Sundays [1]."
    small.texts["Ferry"] = f"{FERRY} {exception}"
    small.editor_replaces({exception: ""})
    small.make()
    assert small.text(2) == f"{FERRY} {exception}"


@pytest.mark.slow
def test_no_section_is_left_empty(small):
    small.texts["Ferry"] = "Go early. Take a coat."
    small.world.edit = lambda sentence: ""
    small.make()
    assert (small.text(1), small.text(2)) == (FEE, "Take a coat.")


@pytest.mark.slow
def test_a_row_is_edited_or_removed_and_the_table_stays_whole(small):
    rows = ["| Fee | 310 crowns [1] |", "| Berths | 85 [1] |", "| Cranes | 7 [1] |"]
    small.texts["Fee"] = "\n".join(["| What | Value |", "|---|---|", *rows])
    edits = {"310": "| Fee | 300 crowns [1] |", "Cranes": "", "Berths": "| Berths [1] | |"}
    small.world.edit = lambda row: next((new for key, new in edits.items() if key in row), None)
    small.make()
    assert small.text(3).splitlines()[2:] == ["| Fee | 300 crowns [1] |", "| Berths | 85 [1] |"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer",
    [
        {"edits": [{"id": 0, "text": "No."}, {"id": 99, "text": ""}, {"id": -1, "text": ""}]},
        {"edits": [{"id": 2}, {"id": 3, "text": None}, {"id": 4, "text": ["No."]}, "No.", None]},
        {"edits": [], "answered": "all", "outdated": {"id": 99}},
    ],
)
def test_edits_that_make_no_sense_change_nothing(small, answer):
    editor_says(small, lambda call: answer)
    report = small.make()
    assert [small.text(n) for n in (1, 2, 3)] == list(small.texts.values())
    assert report.warnings == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [Reply("Looks good!"), error(500, "Down"), error(402, "Insufficient Balance")]
)
def test_a_new_report_is_completed_without_its_editor(small, fault):
    small.fault = lambda call: fault if is_editor(call) else None
    report = small.make()
    assert (report.status, report.citations.supported) == ("completed", 4)
    assert [warning.id for warning in report.messages] == ["editor_failed_on_new_report"]


def test_a_replay_of_the_last_step_asks_nothing_twice(small, world, monkeypatch):
    add_version = ReportTransaction.add_version

    def fail_once(*arguments):
        monkeypatch.setattr(ReportTransaction, "add_version", add_version)
        raise DatabaseUnavailableError("It is restarting.")

    monkeypatch.setattr(ReportTransaction, "add_version", fail_once)
    small.editor_replaces({FERRY: "At dawn the ferry sails [1]."})
    assert small.make().version == 1 and small.text(2) == "At dawn the ferry sails [1]."
    assert len(editors(world)) == 1 and sum("At dawn the" in c.text for c in world.calls) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("figure", "gaps"), [("4,417", ["Any ghosts?"]), ("5,000", None)])
def test_a_gap_is_looked_up_again_and_closed_only_by_an_edit_that_passes(
    small, install, world, figure, gaps
):
    options = install.documents({"a.md": FACTS, "b.md": "Zennor levies 4,417 crowns."})
    questions = ["What does Zennor levy?", "Any ghosts?"]
    world.research = lambda call: {"queries": ["ferry"], "keep": [1], "open": questions}

    def answer(call):
        [number] = passages_in(call.last)
        edit = f"{FERRY} Zennor levies {figure} crowns [{number}]."
        return {"edits": [{"id": 1, "text": edit}], "answered": [1, 9]}

    editor_says(small, answer)
    report = small.make(["Ferry"], options=options)
    assert "Zennor levies" not in world.of("prose")[0].text
    assert [gap.question for gap in report.gaps] == (gaps or questions)
    assert ("4,417 crowns [2]" in report.content) == ("b.md" in report.content) == bool(gaps)


def revise(small):
    small.texts["Fee"] = BERTHS
    small.service.revise_section(small.id, 3, "Leave out the fee.")


def add(small):
    small.texts["Berths"] = "There are 85 berths [1]."
    small.service.add_section(small.id, "Berths")


def refresh(small):
    small.facts = FACTS.replace("85", "90")
    small.texts["Fee"] = small.texts["Fee"].replace("85", "90")
    small.service.refresh_report(small.id)


CHANGES = {
    "revise": revise,
    "edit": lambda small: small.service.edit_section(small.id, 3, BERTHS),
    "remove": lambda small: small.service.edit_section(small.id, 3, remove=True),
    "add": add,
    "refresh": refresh,
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_after_a_change_the_summary_is_mended_in_the_same_version(small, change):
    small.make()
    small.editor_replaces({FEE: REWORDED})
    CHANGES[change](small)
    after = small.finish()
    assert (after.version, small.text(1), after.warnings) == (2, REWORDED, [])
    summary = small.service.get_changes(small.id).changes[0]
    assert (summary.section_id, len(summary.added), len(summary.removed)) == (1, 1, 1)
    assert small.service.section_text(small.id, 1, version=1).strip() == FEE


@pytest.mark.slow
@pytest.mark.parametrize("change", ["revise", "edit", "remove"])
def test_a_change_lands_without_its_editor_and_names_what_may_be_out_of_date(small, change):
    small.make()
    small.fault = lambda call: error(500, "Down") if is_editor(call) else None
    CHANGES[change](small)
    after = small.finish()
    assert (after.version, after.error, small.text(1)) == (2, None, FEE)
    [warning] = after.warnings
    assert "Summary" in warning and "Ferry" not in warning


@pytest.mark.slow
def test_it_does_not_run_on_a_change_that_it_has_no_room_to_see(small, world):
    small.make()
    world.calls.clear()
    too_long = error(400, "This model's maximum context length is 4096 tokens.")
    small.fault = lambda call: too_long if is_editor(call) and tokens(call.text) > 2000 else None
    advice = [
        f"Remember point {a}{b} before you board." for a in "abcdefghij" for b in "klmnopqrst"
    ]
    small.service.edit_section(small.id, 3, " ".join(["Mooring is now free.", *advice]))
    after = small.finish()
    assert after.version == 2 and all(call.status == 400 for call in editors(world))
    assert [warning.id for warning in after.messages] == [
        "small_context",
        "editor_failed_after_change",
    ]
    assert "Summary" in after.warnings[1] and "does not fit" in after.warnings[1]


@pytest.mark.slow
def test_a_section_is_removed_with_no_key_at_all(small, install):
    small.make()
    install.close()
    with closing(Install(install.world, install.folder)) as keyless:
        keyless.env["DEEPSEEK_API_KEY"] = ""
        keyless.service.edit_section(small.id, 3, remove=True)
        after = keyless.finish(small.id)
    assert after.version == 2 and "Summary" in after.warnings[0]


@pytest.mark.slow
def test_an_edit_that_is_dropped_after_a_change_names_its_section(small):
    small.make()
    small.editor_replaces({FEE: "The mooring fee is 450 crowns [1]."})
    revise(small)
    [warning] = small.finish().warnings
    assert "Summary" in warning and small.text(1) == FEE


def test_the_changed_section_stays_as_it_was_asked_for(small, world):
    small.make()
    small.editor_replaces({BERTHS: "There are 85 berths [1]."})
    revise(small)
    assert small.finish().warnings == [] and small.text(3) == BERTHS
    # It is told of the sentence that went, though the summary still has it, and of no other.
    told = editors(world)[-1].last
    assert "The mooring fee is 300 crowns." in told and "The ferry sails at dawn." not in told


@pytest.mark.slow
@pytest.mark.parametrize("edit", [REWORDED, ""])
def test_typed_words_stay_but_their_neighbours_may_be_mended(small, edit):
    small.make()
    small.service.edit_section(small.id, 1, f"{FEE} {TYPED}")
    small.finish()
    small.editor_replaces({FEE: REWORDED, TYPED: edit})
    revise(small)
    [warning] = small.finish().warnings
    assert small.text(1) == f"{REWORDED} {TYPED}" and "Summary" in warning


@pytest.mark.slow
def test_typed_words_stay_after_a_revision_has_kept_them(small):
    small.make()
    small.service.edit_section(small.id, 1, TYPED)
    small.finish()
    small.texts["Summary"] = f"{TYPED} Go early."
    small.service.revise_section(small.id, 1, "Add advice.")
    small.finish()
    small.editor_replaces({TYPED: REWORDED, "Go early.": "Go late."})
    revise(small)
    small.finish()
    assert small.text(1) == f"{TYPED} Go late."


def test_a_checked_draft_is_never_edited(small, world):
    draft = "# Notes\n\n## View\n\nGo early. Take a coat.\n\n## Plan\n\nBook now."
    world.edit = lambda sentence: "Stay at home."
    small.id = small.service.check_draft(draft).report_id
    small.finish()
    assert not editors(world)
    small.service.edit_section(small.id, 2, "Book later.")
    assert small.finish().version == 2 and small.text(1) == "Go early. Take a coat."


@pytest.mark.slow
def test_it_does_not_run_for_a_new_title_an_answer_or_a_restored_version(small, world):
    small.make()
    small.texts["Answer"] = BERTHS
    small.service.edit_section(small.id, 2, title="Boats")
    small.finish()
    small.service.ask_report(small.id, "How many berths?", wait_seconds=0)
    small.finish()
    small.service.add_answer(small.id, 1)
    small.finish()
    small.service.restore_version(small.id, 1)
    small.finish()
    small.service.refresh_report(small.id)  # It finds that nothing has changed.
    after = small.finish()
    assert (after.version, after.warnings, len(editors(world))) == (4, [], 1)


def test_an_offline_brief_has_no_editor_and_no_warning_about_it(small, install, world):
    files = {"a.md": "The ferry sails at dawn every day.", "b.md": "The fee is 300 crowns a night."}
    options = install.documents(files, planner_provider="extractive", writer_provider="extractive")
    before = small.make(["Ferry", "Fee"], options=options)
    small.service.edit_section(small.id, 2, remove=True)
    after = small.finish()
    assert (after.version, after.warnings, world.calls) == (2, before.warnings, [])


def checks_of_edits(world):
    return [c.last for c in world.calls[world.calls.index(editors(world)[-1]) :] if is_check(c)]


def test_edits_are_checked_in_the_edited_text(small, world):
    small.texts["Ferry"] = f"{FERRY} Take the bus. It is quick. Go early."
    small.editor_replaces({"Take the bus.": "Take the boat.", "It is quick.": "It is calm."})
    small.make()
    assert small.text(2) == f"{FERRY} Take the boat. It is calm. Go early."
    [check] = checks_of_edits(world)
    assert "Take the boat. It is calm. Go early." in check and "the bus" not in check


@pytest.mark.slow
def test_an_edit_is_checked_again_if_the_edit_before_it_is_dropped(small, world):
    small.texts["Ferry"] = f"{FERRY} Take the bus. It is quick."
    small.editor_replaces({"Take the bus.": "Take all 7 boats.", "It is quick.": "It is calm."})
    small.make()
    assert small.text(2) == f"{FERRY} Take the bus. It is calm."
    last = checks_of_edits(world)[-1]
    assert [text for _, text in CLAIM.findall(last)] == ["It is calm."]
    assert 'follows="Take the bus."' in last


@pytest.mark.slow
def test_an_addition_is_checked_after_the_sentence_that_it_will_follow(small, world):
    additions = [{"after": 2, "text": "It is calm then."}]
    editor_says(small, lambda call: {"edits": [], "additions": additions})
    small.make()
    [check] = checks_of_edits(world)
    assert 'follows="The ferry sails at dawn."' in check


@pytest.mark.slow
@pytest.mark.parametrize("row_edit", [None, "| Mooring | 310 [1] |"])
@pytest.mark.parametrize(
    ("edit", "is_taken"), [("Fees, in millions of crowns:", False), ("Prices, in crowns:", True)]
)
def test_a_new_lead_must_hold_for_its_rows(small, edit, is_taken, row_edit):
    lead, row = "Fees, in crowns:", "| Mooring | 300 [1] |"
    small.texts["Fee"] = f"{lead}\n\n| What | Fee |\n|---|---|\n{row}"
    small.editor_replaces({lead: edit, row: row_edit})

    checker_rejects_mooring_under(small, "in millions")
    assert small.make().citations.unsupported == 0
    lines = small.text(3).splitlines()
    assert (lines[0], lines[-1]) == (edit if is_taken else lead, row)


@pytest.mark.slow
def test_a_warning_names_the_other_sections_if_not_all_that_was_removed_fits(small, world):
    advice = [
        f"Remember point {a}{b} before you board." for a in "abcdefghij" for b in "klmnopqrst"
    ]
    small.texts["Fee"] = " ".join([FEE, *advice])
    small.make()
    too_long = error(400, "This model's maximum context length is 4096 tokens.")
    small.fault = lambda call: too_long if is_editor(call) and tokens(call.text) > 1200 else None
    small.service.edit_section(small.id, 3, remove=True)
    after = small.finish()
    assert editors(world)[-1].status == 200 and advice[-1] not in editors(world)[-1].text
    assert [warning.id for warning in after.messages] == [
        "small_context",
        "sections_may_be_outdated",
    ]
    assert "Summary" in after.warnings[1] and "Ferry" in after.warnings[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "left"),
    [('{"needed": [2]}', "Take the ferry."), ("No idea.", "That is notable. Take the ferry.")],
)
def test_the_only_recommendation_is_not_removed(small, world, answer, left):
    small.texts["Ferry"] = f"{FERRY} That is notable. Take the ferry."
    small.editor_replaces({"That is notable.": "", "Take the ferry.": ""})
    small.fault = lambda call: Reply(answer) if "needed" in call.fields else None
    small.make()
    assert small.text(2) == f"{FERRY} {left}"
    asked = next(call.last for call in world.calls if "needed" in call.fields)
    assert asked.count("Take the ferry.") == 1 and "85 berths" in asked


@pytest.mark.slow
@pytest.mark.parametrize(
    "form",
    [
        "Winter fees. They are unaudited.\n\n{table}",
        "**Winter fees**\n\nThey are unaudited.\n\n{table}",
        "{table}\n\nWinter fees.",
    ],
)
@pytest.mark.parametrize("season", ["Summer", "Wintry"])
def test_a_new_caption_is_dropped_if_a_row_fails_under_it(small, world, form, season):
    written = form.format(table="| What | Fee |\n| --- | --- |\n| Mooring | 300 [1] |")
    small.texts["Fee"] = written
    world.edit = lambda text: text.replace("Winter", season) if "Winter" in text else None

    checker_rejects_mooring_under(small, "Summer")
    assert small.make().citations.unsupported == 0
    assert small.text(3) == (written if season == "Summer" else written.replace("Winter", season))


def test_what_a_tight_budget_has_left_goes_to_skipped_checks_and_not_to_edits(small, world):
    small.texts["Ferry"] = " ".join(f"The ferry {'very ' * n}often sails [1]." for n in range(25))
    report = small.make(token_budget=9000)
    assert not report.citations.unchecked and not editors(world) and report.usage.tokens <= 9000
