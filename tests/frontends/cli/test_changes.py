"""The commands that change a completed report."""

import re
import sys
from pathlib import Path

import pytest
from world import error

pytestmark = pytest.mark.slow

APPEND = "import sys; open(sys.argv[1], 'a', encoding='utf-8').write('\\n\\nMy 自己的 remark.')"


@pytest.fixture
def report(install):
    return install.research()


def use_editor(install, code):
    script = install.folder / "my editor.py"
    script.write_text(code, "utf-8")
    install.env["VISUAL"] = f'"{sys.executable}" "{script}"'


def test_correct_a_reference(run, report):
    done = run("reference", report.report_id, 1, "--author", "Lee, Ann", "--author", "北港港务局")
    assert done.code == 0 and "Lee, Ann; 北港港务局" in Path(done.out.strip()).read_text("utf-8")
    assert re.search(r"Reference 1\n- .*\n\+ .*北港港务局", run("changes", report.report_id).out)


def test_edit_in_the_editor_see_the_change_and_undo_it(run, install, report):
    use_editor(install, APPEND)
    done = run("edit", report.report_id, "cost")
    assert done.code == 0 and "My 自己的 remark." in Path(done.out.strip()).read_text("utf-8")
    listing = run("changes", report.report_id).out
    assert re.findall(r"(?m)^[+-] .*", listing) == ["+ My 自己的 remark."]
    assert run("show", report.report_id, "--version", 1).out == report.content
    assert run("restore", report.report_id, 1).code == 0
    assert run("show", report.report_id).out == report.content


def test_text_typed_in_the_editor_survives_a_refusal(run, install, report):
    use_editor(install, APPEND)
    install.service.revise_section(report.report_id, 3, "Shorter.")
    done = run("edit", report.report_id, 2)
    kept = Path(re.search(r"Your text is in (.*), which", done.err)[1])
    assert done.code == 1 and "under way" in done.err and "remark" in kept.read_text("utf-8")
    install.drain()
    assert run("edit", report.report_id, 2, "--file", kept).code == 0


@pytest.mark.parametrize(("code", "said"), [("", "unchanged"), ("raise SystemExit(3)", "EDITOR")])
def test_an_editor_that_saves_nothing_adds_no_version(run, install, report, code, said):
    use_editor(install, code)
    assert said in run("edit", report.report_id, 2).err
    assert install.finish(report.report_id).version == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_is_read_as_it_was_saved(run, world, report, tmp_path, encoding):
    world.judge = lambda claim: {"verdict": "analysis"}
    text = "这一节由我自己撰写，说明储能的成本为什么还会继续下降。\r\n\r\n第二段也是我写的。\r\n"
    (tmp_path / "new.md").write_bytes(text.encode(encoding))
    run("edit", report.report_id, 2, "--file", tmp_path / "new.md", "--title", "成本")
    expected = "## 成本\n\n" + text.replace("\r", "")
    assert expected in run("show", report.report_id).out


def test_add_and_remove(run, install, report):
    run("add", report.report_id, "Recycling", "--after", "Cost")
    run("add", report.report_id, "Preface", "--after", 0, "--no-research")
    run("edit", report.report_id, "Safety", "--remove")
    titles = [section.title for section in install.finish(report.report_id).sections]
    assert titles == ["Preface", "Summary", "Cost", "Recycling"]


def test_a_failed_change_names_the_command_that_retries_it(run, install, world, report):
    world.hook = lambda call: error(402, "Insufficient Balance") if call.kind == "prose" else None
    done = run("add", report.report_id, "Recycling")
    assert (done.code, done.out) == (1, "") and f"retry {report.report_id}" in done.err
    world.hook, searches = lambda call: None, len(world.of("tavily"))
    assert run("retry", report.report_id).code == 0
    assert "## Recycling" in run("show", report.report_id).out
    assert len(world.of("tavily")) == searches


def test_resume_with_another_model(run, install):
    report = install.research(options={"search_api": "tavily", "writer_model": "deepseek-flsh"})
    assert run("resume", report.report_id).code == 1
    assert run("resume", report.report_id, "--option", "writer_model=deepseek-flash").code == 0


def test_resume_says_what_becomes_of_options_for_a_complete_report(run, install, world, report):
    calls = len(world.calls)
    done = run("resume", report.report_id, "--option", "writer_model=deepseek-flsh")
    assert done.code == 0 and "already complete" in done.err and len(world.calls) == calls
    assert "already complete" not in run("resume", report.report_id).err
    assert "deepseek-flsh" in run("revise", report.report_id, 1, "Shorter").err


def test_import(run, report):
    path = Path(report.output_path)
    path.write_text(report.content.replace("## Cost\n", "## Price\n"), "utf-8")
    assert f"deep-research import {report.report_id}" in run("show", report.report_id).err
    assert run("import", report.report_id).out.strip() == str(path)
    assert "Price (retitled since version 1, and was: Cost)" in run("changes", report.report_id).out


def test_text_typed_in_the_editor_survives_ctrl_c(run, install, pause, report):
    use_editor(install, APPEND)
    pause.side_effect = KeyboardInterrupt
    done = run("edit", report.report_id, 2)
    kept = Path(re.search(r"Your text is in (.*), which", done.err)[1])
    assert done.code == 130 and "remark" in kept.read_text("utf-8")


def test_a_cancelled_change_names_what_goes_on_with_it(run, install, report):
    install.service.add_section(report.report_id, "Recycling")
    for command in ("cancel", "resume"):
        assert f"deep-research retry {report.report_id}" in run(command, report.report_id).err
    assert "retry_change" in install.service.get_report(report.report_id).next_step


def test_claims_are_listed_with_their_reasons(run, judged):
    listing = run("claims", judged.report_id).out
    assert re.findall(r"(?m)^\w+", listing) == ["unsupported", "unsupported", "unchecked"]
    assert "in Output: Nobody buys it.\n    The source says <b>no</b> such thing." in listing
    worked = run("claims", judged.report_id, "--verdict", "calculated").out
    assert "a rise of 25%" in worked and "320" in worked and "Nobody" not in worked
    wrong = run("claims", judged.report_id, "--verdict", "wrong")
    assert wrong.code == 1 and "calculated" in wrong.err
    state = run("show", judged.report_id).err
    assert "2 supported (1 calculated), 2 unverified, 1 unchecked, 1 of analysis." in state


def test_cites_names_the_version_whose_numbers_a_text_has(run, install, report, tmp_path):
    def source_of_the_fact():
        rows = install.rows(report.report_id)
        [claim] = rows.section(3).claims
        return install.queue.store.reports.passages(rows.id)[claim.passage_ids[0]].url

    service = install.service
    number = max(map(int, re.findall(r"\[(\d+)\]", service.section_text(report.report_id, 3))))
    url = service.get_evidence(report.report_id, citation=number)[0].url
    for section in ("Summary", "Cost"):
        run("edit", report.report_id, section, "--remove")
    (file := tmp_path / "new.md").write_text(f"Wholly new words [{number}].", "utf-8")
    assert run("edit", report.report_id, "Safety", "--file", file, "--cites", 1).code == 0
    assert source_of_the_fact() == url
    assert f"[{number}]" not in service.section_text(report.report_id, 3)
