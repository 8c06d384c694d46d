"""A report's states, what callers may send, and how its text is handed back."""

import shutil
from pathlib import Path
from unittest import mock

import pytest
from harness import SECTIONS, TOPIC
from world import error

from deep_research import ReportService
from deep_research.errors import (
    DatabaseUnavailableError,
    InputError,
    StorageError,
    UnknownReportError,
)
from deep_research.service import new_report_id

SECRET = "sk-pasted-by-mistake"


@pytest.fixture
def service(install):
    return install.service


@pytest.fixture
def draft(service):
    return service.create_report_plan(TOPIC, {"search_api": "tavily"}, sections=SECTIONS).report_id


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


def test_generating_again_adds_no_work(install, service, world):
    report_id = install.start(sections=["Cost"])
    service.generate_report(report_id)
    assert len(install.queue.pending()) == 1
    done, calls = install.finish(report_id), len(world.calls)
    assert service.generate_report(report_id).status == "completed"
    assert service.cancel_report(report_id).status == "completed"
    assert install.finish(report_id) == done and len(world.calls) == calls


def test_cancelled_report_spends_nothing_until_it_is_resumed(install, service, world):
    report_id = install.start(sections=["Cost"])
    service.cancel_report(report_id)
    assert install.finish(report_id).status == "cancelled" and not world.calls
    service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"topic": " \u200b\u3000\n"}, "topic is empty"),
        ({"topic": "字" * 20_001}, "Shorten it to 20,000"),
        ({"sections": ["a"] * 51}, "Keep to 50"),
        ({"sections": "Cost"}, "must be a list"),
        ({"sections": ["a", " "]}, "title of section 2 is empty"),
        ({"sections": [{"description": "a"}]}, r"sections\.0\.title"),
        ({"language": "Klingon"}, "en, zh"),
        ({"depth": "endless"}, "quick, standard, deep"),
        ({"token_budget": 0}, "token_budget"),
        ({"token_budget": 10**30}, "token_budget"),
        ({"options": SECRET}, "must be an object"),
        ({"options": {"api_key": SECRET}}, r"options\.api_key is not allowed"),
        ({"options": {"search_api_config": {"base_url": SECRET}}}, "base_url is not allowed"),
        ({"options": {"max_tokens": SECRET}}, r"options\.max_tokens"),
        ({"options": {"writer_provider": SECRET}}, "writer_provider.*deepseek, openai"),
        ({"options": {"writer_provider": "ollama"}}, "writer_model"),
        ({"options": {"writer_model": "a\x00\x1b[2J"}}, "writer_model.*control characters"),
        ({"options": {"search_api": SECRET}}, "search_api.*tavily"),
        ({"options": {"search_api": "local"}}, "--docs"),
        ({"options": {"search_api_config": {"paths": ["no such folder"]}}}, "no such folder"),
    ],
)
def test_bad_request_names_the_fault_and_saves_nothing(service, arguments, message):
    with pytest.raises(InputError, match=message) as refusal:
        service.create_report_plan(**{"topic": TOPIC} | arguments, wait_seconds=0)
    assert SECRET not in str(refusal.value)
    assert service.list_reports() == []


def test_request_at_the_limits_is_accepted(service):
    report = service.create_report_plan("字" * 20_000, sections=[f"第{n}节" for n in range(50)])
    assert (len(report.topic), len(report.sections), report.language) == (20_000, 50, "zh")


def test_blank_options_are_left_out_and_providers_have_any_case(install, service):
    options = {"writer_provider": "DeepSeek", "writer_model": "", "search_api": None}
    report = service.create_report_plan(TOPIC, options, sections=SECTIONS)
    assert install.rows(report.report_id).options == {"writer_provider": "deepseek"}


def test_bad_default_names_its_variable(install):
    install.env["DEEP_RESEARCH_WRITER_PROVIDER"] = "depseek"
    with pytest.raises(InputError, match=r"unknown provider.*DEEP_RESEARCH_WRITER_PROVIDER"):
        install.plan()


def test_controls_are_dropped_and_other_text_is_kept(service):
    report = service.create_report_plan("β中文😀\x00\x1b\ud800 <b>", sections=["a\r\n\x9b*b*"])
    saved = service.get_report(report.report_id)
    assert (saved.topic, titles(saved)) == ("β中文😀 <b>", ["a *b*"])


@pytest.mark.parametrize("report_id", ["", "0123456789ab", "..", "报告\x00"])
def test_unknown_id_says_how_to_find_one(service, report_id):
    calls = (service.get_report, service.update_report_outline, service.generate_report)
    for call in (*calls, service.cancel_report, service.delete_report):
        with pytest.raises(UnknownReportError, match="list_reports"):
            call(report_id)


def test_unusable_data_folder_names_the_setting(install):
    install.data.write_bytes(b"a file, not a folder")
    with pytest.raises(StorageError, match="DEEP_RESEARCH_DATA_DIR"):
        ReportService(install.settings)


def test_pages_join_up_and_never_cut_a_character(install, service, world):
    world.lang = "zh"
    report = install.research("储能😀的成本", ["成本"])
    pages, offset = [], 0
    while offset is not None:
        page = service.get_report(report.report_id, True, offset, max_bytes=200)
        pages.append(page.content)
        offset = page.next_offset
    assert "".join(pages) == report.content and len(pages) > 5
    assert max(len(page.encode()) for page in pages) <= 200
    assert service.get_report(report.report_id, True, 3, 4).content == "储"
    assert service.get_report(report.report_id).content is None


@pytest.mark.parametrize(
    "bad", [{"offset": -1}, {"offset": 10**6}, {"max_bytes": 0}, {"wait_seconds": float("nan")}]
)
def test_bad_page_names_the_argument(service, draft, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        service.get_report(draft, include_content=True, **bad)


def test_moved_file_is_written_again_and_an_edited_one_is_left(install, service, tmp_path):
    report = install.research('CON: a/b? "储能"*', ["Cost"])
    path = Path(report.output_path)
    assert path.parent == install.data / "reports" / report.report_id
    assert not set(path.name) & set(':?"*')
    path.parent.rename(tmp_path / "moved")
    assert service.get_report(report.report_id).output_path == str(path)
    assert path.read_text("utf-8") == report.content
    path.write_bytes(b"my notes")
    service.get_report(report.report_id)
    assert path.read_bytes() == b"my notes"


def test_a_nearly_full_disk_is_a_warning_while_there_is_work(install, monkeypatch):
    report_id = install.start()
    monkeypatch.setattr("deep_research.core.settings.LOW_SPACE", 10**18)
    assert "Free some space" in install.service.get_report(report_id).warnings[0]


def test_a_wait_sits_out_a_database_restart(install):
    report_id = install.research().report_id
    reports = install.service._backend.store.reports
    down = DatabaseUnavailableError("It is restarting.")
    with mock.patch.object(reports, "get", side_effect=[down, down, reports.get(report_id)]):
        with pytest.raises(DatabaseUnavailableError):
            install.service.get_report(report_id)
        assert install.service.get_report(report_id, wait_seconds=20).status == "completed"


@pytest.mark.parametrize("report_id", ["CON", "ABCDEF012345", "", "../abcdef012", "abcdef012345\n"])
def test_a_chosen_id_must_be_a_safe_folder_name(service, report_id):
    with pytest.raises(InputError, match="new_report_id"):
        service.create_once(report_id, TOPIC)
    assert service.list_reports() == []


def test_uploads_go_with_blank_options_and_bad_ones_are_refused(install, service):
    report_id, documents = new_report_id(), [("a.txt", b"Tides.")]
    with pytest.raises(InputError, match="search_api_config"):
        service.create_once(report_id, TOPIC, {"search_api_config": 3}, documents)
    service.create_once(report_id, TOPIC, {"search_api_config": None}, documents)
    assert install.rows(report_id).chosen.engines == ["local"]


def test_what_was_read_of_uploads_is_deleted_with_the_report(install, service):
    report_id, cache = new_report_id(), install.settings.cache_dir
    offline = {"planner_provider": "extractive", "writer_provider": "extractive"}
    service.create_once(report_id, "Tides", offline, [("a.txt", b"Tides follow the Moon.")])
    install.drain()
    assert any(file.stat().st_size for file in cache.glob("*/*"))
    service.delete_report(report_id)
    assert not any(file.stat().st_size for file in cache.glob("*/*"))


def test_repeated_feedback_is_planned_once(install, service, draft, world):
    def repeat(call):
        world.hook = lambda call: None
        service.update_report_outline(draft, feedback="shorter", wait_seconds=0)

    world.hook = repeat
    service.update_report_outline(draft, feedback="shorter", wait_seconds=0)
    assert install.finish(draft).status == "draft" and len(world.of("plan")) == 1
    service.update_report_outline(draft, feedback="shorter", wait_seconds=0)
    assert install.finish(draft).status == "draft" and len(world.of("plan")) == 2


def test_without_a_wait_a_quick_failure_is_in_the_report(install, service, world, monkeypatch):
    world.hook = lambda call: error(402, "Insufficient Balance")
    offer = service._backend.dispatcher.queue.offer
    monkeypatch.setattr(
        service._backend.dispatcher.queue, "offer", lambda *a: (offer(*a), install.drain())
    )
    assert "Insufficient Balance" in service.create_report_plan(TOPIC, wait_seconds=0).error


def test_refusals_name_tools_only_in_their_notes(install, service, draft):
    planning, queued = service.create_report_plan(TOPIC, wait_seconds=0).report_id, install.start()
    for refused in (
        lambda: service.generate_report(draft),
        lambda: service.retry_plan(draft),
        lambda: service.update_report_outline(planning, title="Early"),
        lambda: service.generate_report(service.cancel_report(planning).report_id),
        lambda: service.update_report_outline(queued, title="Late"),
        lambda: service.revise_section(queued, 1, "Shorter"),
    ):
        with pytest.raises(InputError) as refusal:
            refused()
        assert "_" not in str(refusal.value) and "_" in refusal.value.__notes__[0]


def test_an_open_file_does_not_keep_the_uploads_from_being_deleted(install, service, monkeypatch):
    report = install.research(sections=["Cost"])
    folder, rmtree = Path(report.output_path).parent, shutil.rmtree
    (uploaded := install.settings.uploads_dir / report.report_id).mkdir(parents=True)
    monkeypatch.setattr(shutil, "rmtree", lambda path, **how: path == folder or rmtree(path, **how))
    with pytest.raises(StorageError, match="The report is deleted") as refusal:
        service.delete_report(report.report_id)
    assert str(folder) in str(refusal.value) and not uploaded.exists()


def test_edits_to_a_file_that_an_export_restored_are_kept(install, service):
    report = install.research(sections=["Cost"])
    shutil.rmtree(Path(report.output_path).parent)
    path = service.export_report(report.report_id, "md")
    assert path.read_text("utf-8") == report.content
    path.write_bytes(b"my notes")
    service.get_report(report.report_id)
    assert path.read_bytes() == b"my notes"


def test_a_network_share_is_refused_before_it_is_touched(install, monkeypatch):
    resolve = Path.resolve

    def local_only(path, **how):
        assert "unlisted-share" not in str(path)
        return resolve(path, **how)

    monkeypatch.setattr(Path, "resolve", local_only)
    options = {"search_api_config": {"paths": [r"\\localhost\unlisted-share\a.txt"]}}
    with (
        ReportService(install.settings, any_path=False) as service,
        pytest.raises(InputError, match="DEEP_RESEARCH_DOCS_DIRS"),
    ):
        service.create_report_plan(TOPIC, options, sections=["Cost"])
