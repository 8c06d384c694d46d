"""Quick answers: a question with no report is searched, answered, checked and kept."""

import pytest
from world import Reply, error

from deep_research.errors import InputError

pytestmark = pytest.mark.slow

QUESTION = "What limits grid storage?"
WEB = {"search_api": "tavily"}


def ask(install, question=QUESTION, options=WEB, search=False):
    asked = install.service.ask_report(None, question, search, options, wait_seconds=0)
    install.drain()
    return install.service.get_answer(asked.report_id, asked.number)


def test_the_answer_is_checked_and_kept_as_a_report(install):
    answer, service = ask(install), install.service
    assert answer.status == "completed" and answer.citations.supported and answer.sources
    steps = service.as_asked(answer.report_id).steps
    assert sorted(step.kind for step in steps) == ["assemble", "check", "gather", "write"]
    exported = service.export_report(answer.report_id, "html").read_text("utf-8")
    assert QUESTION in exported and answer.sources[0].url in exported
    service.ask_report(answer.report_id, "And supply?", options=WEB, wait_seconds=0)
    install.drain()
    assert service.get_answer(answer.report_id, 1).citations.supported
    with pytest.raises(InputError, match="Leave out the options"):
        service.ask_report(answer.report_id, "And cost?", options={"max_tokens": 99})


def test_a_repeated_call_adds_no_work(install, world):
    first = install.service.ask_report(question=QUESTION, options=WEB, wait_seconds=0)
    assert (first.status, first.answer) == ("running", None) and "report_id" in first.next_step
    answer = ask(install)
    calls = len(world.calls)
    assert answer.report_id == first.report_id
    assert ask(install) == answer == install.service.ask_report(first.report_id, QUESTION)
    assert len(world.calls) == calls and len(install.service.list_reports()) == 1


def test_asking_again_resumes_a_failed_answer(install, world):
    usual, world.hook = world.hook, lambda call: error(402, "Insufficient Balance")
    failed = ask(install)
    assert failed.status == "failed" and failed.error
    world.hook = usual
    answer = ask(install)
    assert (answer.report_id, answer.status) == (failed.report_id, "completed")


@pytest.mark.parametrize("search", [False, True])
def test_files_answer_and_never_steer_the_web(install, world, tmp_path, search):
    notes = tmp_path / "notes.md"
    notes.write_text(
        "# Storage\n\nAnalysts say a cable limits grid storage at Zephyrine to 42 MW.\n"
    )
    options = {"search_api_config": {"paths": [str(notes)]}}
    answer = ask(install, options=options, search=search)
    assert "Zephyrine" in world.of("prose")[-1].last
    assert answer.citations.supported and not answer.citations.unsupported
    assert any(source.url.startswith("http") for source in answer.sources) == search
    assert install.service.ask_report(answer.report_id, QUESTION, search, options) == answer
    searches = [call for call in world.calls if not call.is_model]
    assert bool(searches) == search
    assert not any("Zephyrine" in repr(vars(call)) for call in searches)


def test_a_figure_in_the_question_is_no_source(install, world):
    false = "Grid storage fell by 73.9 percent [1]."
    world.hook = lambda call: Reply(false) if call.kind == "prose" else None
    answer = ask(install, "Why did grid storage fall by 73.9 percent?")
    assert answer.status == "completed"
    assert "73.9" not in answer.answer or "[unverified]" in answer.answer


def test_cancelling_and_a_later_edit_leave_the_answer_to_be_had(install):
    service = install.service
    report_id = service.ask_report(question=QUESTION, options=WEB, wait_seconds=0).report_id
    assert service.cancel_question(report_id, 0).status == "cancelled"
    service.ask_report(report_id, QUESTION, wait_seconds=0)
    install.drain()
    answer = service.get_answer(report_id, 0)
    service.edit_section(report_id, 1, "I would wait.")
    install.drain()
    assert service.get_report(report_id).version == 2
    assert answer.sources and service.get_answer(report_id, 0) == answer


def test_an_offline_answer_quotes_and_sends_nothing(install, world, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("# Storage\n\nGrid storage at Zephyrine is limited to 42 MW by its cable.\n")
    offline = {"planner_provider": "extractive", "writer_provider": "extractive"}
    answer = ask(install, options=offline | {"search_api_config": {"paths": [str(notes)]}})
    assert "42 MW" in answer.answer and not world.calls


def test_files_that_do_not_answer_are_not_quoted(install, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("# Answer\n\nThe answer to the riddle is printed on the last page.\n")
    offline = {"planner_provider": "extractive", "writer_provider": "extractive"}
    answer = ask(install, options=offline | {"search_api_config": {"paths": [str(notes)]}})
    assert answer.status == "failed" and "No source was found" in answer.error


def test_a_report_grows_from_the_answers_sources(install, world):
    answer = ask(install)
    lent = [f"report://{answer.report_id}"]
    grown = install.research(QUESTION, ["Limits of grid storage"], WEB, sources=lent)
    assert grown.status == "completed"
    read = install.service._backend.store.sources.latest(grown.report_id)
    assert {source.url for source in answer.sources} <= set(read)
