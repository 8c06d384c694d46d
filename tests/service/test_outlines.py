"""Editing, replanning and confirming an outline, and generating a report from it."""

import pytest
from harness import TOPIC
from world import error

from deep_research.errors import (
    InputError,
)


def titles(report):
    return [section.title for section in report.sections]


def test_only_a_confirmed_outline_is_generated(service, draft, world):
    with pytest.raises(InputError, match="confirm=true"):
        service.generate_report(draft)
    assert service.update_report_outline(draft, confirm=True).status == "confirmed"
    queued = service.generate_report(draft)
    assert queued.status == "queued" and "deep-research worker" in queued.next_step
    assert not world.calls


@pytest.mark.parametrize("edit", [{"title": "New"}, {"sections": ["New"]}])
def test_edit_clears_the_confirmation_unless_it_brings_one(service, draft, edit):
    service.update_report_outline(draft, confirm=True)
    assert service.update_report_outline(draft, **edit).status == "draft"
    assert service.update_report_outline(draft, **edit, confirm=True).status == "confirmed"


def test_sections_come_back_as_returned_and_keep_their_ids(service, draft):
    first, _, last = (section.model_dump() for section in service.get_report(draft).sections)
    report = service.update_report_outline(draft, [last, {"name": "新的"}, first, last])
    assert titles(report) == ["Safety", "新的", "Summary", "Safety"]
    assert [section.id for section in report.sections] == [3, 4, 1, 5]
    assert [section.research for section in report.sections] == [True, True, False, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        {"sections": []},
        {"sections": ["Good"], "title": "x" * 301},
        {"sections": ["Good"], "feedback": "shorter", "confirm": True},
    ],
)
def test_refused_edit_changes_nothing(service, draft, edit):
    before = service.update_report_outline(draft, confirm=True)
    with pytest.raises(InputError):
        service.update_report_outline(draft, **edit)
    assert service.get_report(draft) == before


def test_report_being_planned_is_neither_confirmed_nor_generated(service):
    report = service.create_report_plan(TOPIC, wait_seconds=0)
    assert report.status == "planning"
    with pytest.raises(InputError, match="still being planned"):
        service.update_report_outline(report.report_id, confirm=True)
    with pytest.raises(InputError, match="still being planned"):
        service.generate_report(report.report_id)


def test_own_sections_call_the_planner_off(install, service, world):
    report_id = service.create_report_plan(TOPIC, wait_seconds=0).report_id
    service.update_report_outline(report_id, ["Mine"])
    report = install.finish(report_id)
    assert (report.status, titles(report), world.calls) == ("draft", ["Mine"], [])


def test_feedback_has_the_planner_redo_the_outline(install, service, draft, world):
    service.update_report_outline(draft, confirm=True)
    report = service.update_report_outline(draft, feedback="加上回收", wait_seconds=0)
    assert report.status == "planning"
    report = install.finish(draft)
    assert (report.status, len(report.sections)) == ("draft", 6)
    [call] = world.of("plan")
    assert "加上回收" in call.text and "grid safety and standard" in call.text


def test_failed_feedback_keeps_the_outline_and_is_forgotten_afterwards(
    install, service, draft, world
):
    world.hook = lambda call: error(402, "Insufficient Balance")
    service.update_report_outline(draft, feedback="shorter", wait_seconds=0)
    report = install.finish(draft)
    assert (report.status, titles(report)) == ("draft", ["Summary", "Cost", "Safety"])
    assert report.error and "outline is unchanged" in report.warnings[0]
    assert service.update_report_outline(draft, title="Kept").error is None
    assert service.update_report_outline(draft, confirm=True).warnings == []


def test_failed_plan_cannot_be_generated_but_can_be_planned_again(install, service, world):
    world.hook = lambda call: error(402, "Insufficient Balance")
    report = install.plan()
    assert report.status == "failed" and "feedback" in report.next_step
    with pytest.raises(InputError, match="no outline"):
        service.generate_report(report.report_id)
    world.hook = lambda call: None
    service.retry_plan(report.report_id)
    report = install.finish(report.report_id)
    assert (report.status, report.error) == ("draft", None)


def test_outline_is_final_once_generation_has_begun(install, service):
    report_id = install.start()
    for _ in ("queued", "cancelled"):
        with pytest.raises(InputError, match="outline is final"):
            service.update_report_outline(report_id, title="Too late")
        service.cancel_report(report_id)


@pytest.mark.slow
def test_generating_again_adds_no_work(install, service, world):
    report_id = install.start(sections=["Cost"])
    service.generate_report(report_id)
    assert len(install.queue.pending()) == 1
    done, calls = install.finish(report_id), len(world.calls)
    assert service.generate_report(report_id).status == "completed"
    assert service.cancel_report(report_id).status == "completed"
    assert install.finish(report_id) == done and len(world.calls) == calls


def test_repeated_feedback_is_planned_once(install, service, draft, world):
    def repeat(call):
        world.hook = lambda call: None
        service.update_report_outline(draft, feedback="shorter", wait_seconds=0)

    world.hook = repeat
    service.update_report_outline(draft, feedback="shorter", wait_seconds=0)
    assert install.finish(draft).status == "draft" and len(world.of("plan")) == 1
    service.update_report_outline(draft, feedback="shorter", wait_seconds=0)
    assert install.finish(draft).status == "draft" and len(world.of("plan")) == 2


def test_sections_that_are_copied_to_a_new_report_stay_private(install, service):
    (notes := install.folder / "notes.txt").write_text("Tides follow the Moon.", "utf-8")
    options = {"planner_provider": "extractive", "search_api_config": {"paths": [str(notes)]}}
    returned = install.plan("Tides", options=options).model_dump()["sections"]
    copy = service.create_report_plan("Tides", {"search_api": "tavily"}, sections=returned)
    assert {section.public_brief for section in install.rows(copy.report_id).sections} == {""}
