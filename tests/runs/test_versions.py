"""Edits, added sections and undo. No text is ever lost."""

import re
from pathlib import Path

import pytest
from world import Reply, error

from deep_research.errors import InputError

pytestmark = pytest.mark.slow


def titles(report):
    return [section.title for section in report.sections]


def test_an_edit_is_checked_kept_and_undone(install, world, each_database, report):
    service, report_id = install.service, report.report_id
    old, calls = service.section_text(report_id, 2), len(world.calls)
    typed = f"{old}\n\nIt fell by 97.31 percent [1]."
    for _ in range(2):
        assert service.edit_section(report_id, 2, typed, version=1).status == "queued"
    assert service.markdown(report_id) == report.content
    edited = install.finish(report_id)
    assert (edited.version, edited.citations.unsupported) == (2, 1)
    assert service.section_text(report_id, 2) == f"{typed} [unverified]"
    assert not any(call.kind != "json" or '"sentence"' in call.text for call in world.calls[calls:])
    [change] = service.get_changes(report_id).changes
    assert not change.citations_changed
    assert (change.section_id, change.added, change.removed) == (
        2,
        ["It fell by 97.31 percent."],
        [],
    )

    service.restore_version(report_id, 1)
    assert install.finish(report_id).content == report.content
    assert service.get_report(report_id, True, version=2).content == edited.content
    changes = service.get_changes(report_id, since=1)
    assert [v.action for v in changes.versions] == ["generate", "edit", "restore"]
    assert changes.changes == []


def test_a_chart_that_cannot_be_drawn_is_explained_while_its_table_asks(install, report):
    table = "| Maker | Mood |\n|-|-|\n| North | calm [1] |\n| South | gloomy [1] |"
    install.service.edit_section(report.report_id, 2, f"<!-- chart: bar -->\n\n{table}")
    [warning] = install.finish(report.report_id).warnings
    assert warning.startswith('A table in "Cost" has no chart.') and "two figures" in warning
    install.service.edit_section(report.report_id, 2, table)
    assert install.finish(report.report_id).warnings == []


def test_an_edit_may_cite_any_part_of_a_source(install, report):
    store, rows = install.queue.store, install.rows(report.report_id)
    [cited, *_] = install.service.get_evidence(rows.id, citation=1)
    saved = store.reports.passages(rows.id).values()
    source = store.sources.get(rows.id, next(p.source_id for p in saved if p.url == cited.url))
    unsaved = next(
        s for s in re.findall(r"[A-Z][^.]*", source.text) if not any(s in p.text for p in saved)
    )
    install.service.edit_section(rows.id, 3, f"{unsaved} [1].")
    install.drain()
    [claim] = install.rows(rows.id).section(3).claims
    assert claim.verdict == "supported"
    assert unsaved in store.reports.passages(rows.id)[claim.passage_ids[0]].text


def test_an_edit_lands_though_no_model_can_check_it(install, world, report):
    world.hook = lambda call: error(402, "Insufficient Balance")
    install.service.edit_section(report.report_id, 2, "Makers are gloomy about the future [1].")
    edited = install.finish(report.report_id)
    [claim] = install.rows(report.report_id).section(2).claims
    assert "gloomy" in edited.content and claim.verdict == "unchecked"
    assert "balance" in " ".join(edited.warnings) and edited.error is None


def test_a_cancelled_edit_can_be_retried_without_retyping(install, report):
    install.service.edit_section(report.report_id, 2, "My own words.")
    assert install.service.cancel_report(report.report_id).unfinished_change
    assert install.finish(report.report_id).content == report.content
    install.service.retry_change(report.report_id)
    done = install.finish(report.report_id)
    assert "My own words." in done.content and (done.version, done.warnings) == (2, [])


def test_the_same_text_adds_no_version(install, report):
    text = install.service.section_text(report.report_id, 2)
    assert install.service.edit_section(report.report_id, 2, text, "Cost").status == "completed"


def test_a_removed_section_comes_back_and_its_id_is_never_reused(install, each_database, report):
    service, report_id = install.service, report.report_id
    service.edit_section(report_id, 3, remove=True)
    assert titles(install.finish(report_id)) == ["Summary", "Cost"]
    [gone] = service.get_changes(report_id).changes
    assert (gone.state, gone.added) == ("removed", []) and gone.removed
    service.add_section(report_id, "Recycling", after=1)
    grown = install.finish(report_id)
    assert [(s.id, s.title) for s in grown.sections][:2] == [(1, "Summary"), (4, "Recycling")]
    assert re.search(r"\[\d+\]", service.section_text(report_id, 4))
    service.restore_version(report_id, 1)
    assert install.finish(report_id).content == report.content


def test_a_section_with_no_evidence_is_not_added_until_some_is_found(install, world, report):
    world.hook = lambda call: Reply({"results": []}) if call.kind == "tavily" else None
    install.service.add_section(report.report_id, "Zymurgy")
    failed = install.finish(report.report_id)
    assert (failed.status, failed.version, failed.content) == ("completed", 1, report.content)
    assert "Zymurgy" in failed.warnings[0] and "retry_change" in failed.next_step
    install.service.retry_change(report.report_id, {"search_api": "baidu"})
    assert titles(install.finish(report.report_id))[-1] == "Zymurgy"


def test_usage_is_the_sum_of_the_runs_and_warnings_follow_the_text(install, world, report):
    def cut(call):
        if call.kind == "prose":
            return Reply(f"{world.model_text(call)} And", finish_reason="length")
        return None

    world.hook = cut
    install.service.add_section(report.report_id, "Recycling")
    grown = install.finish(report.report_id)
    assert grown.usage.model_calls == sum(call.is_model for call in world.calls)
    assert "ran out of room" in grown.warnings[0]
    install.service.restore_version(report.report_id, 1)
    assert install.finish(report.report_id).warnings == []
    assert install.service.get_report(report.report_id, version=2).warnings == grown.warnings


@pytest.mark.parametrize(
    ("method", "arguments", "fix"),
    [
        ("edit_section", (2,), "text or title"),
        ("edit_section", (2, "A", None, True), "not both"),
        ("edit_section", (2, " "), "empty"),
        ("edit_section", (2, "a" * 200_001), "200,000"),
        ("edit_section", (9, "A"), "1, 2, 3"),
        ("edit_section", (2, "A", None, False, 7), "latest is 1"),
        ("add_section", (" ",), "empty"),
        ("add_section", ("A", None, 9), "1, 2, 3"),
        ("restore_version", (2,), "from 1 to 1"),
        ("get_changes", (0,), "from 1 to 1"),
        ("markdown", (2**70,), "from 1 to 1"),
        ("retry_change", (), "nothing to retry"),
        ("import_edits", (), "No Markdown file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_requests_name_the_fix_and_change_nothing(install, method, arguments, fix):
    rows = install.rows(
        install.research(options={"search_api": "tavily", "max_tokens": 99}).report_id
    )
    with pytest.raises(InputError, match=fix):
        getattr(install.service, method)(rows.id, *arguments)
    assert install.rows(rows.id) == rows


def test_an_offline_brief_can_be_edited_and_extended(install, world, tmp_path):
    (notes := tmp_path / "tides.md").write_text(
        "# Tides\n\nTides are caused by the gravity of the Moon.\n\n"
        "# Bread\n\nBread rises because yeast ferments the sugar in it.\n"
    )
    options = {"planner_provider": "extractive", "writer_provider": "extractive"}
    options["search_api_config"] = {"paths": [str(notes)]}
    report_id = install.research("Tides", ["Tides"], options).report_id
    install.service.add_section(report_id, "Bread")
    assert "yeast" in install.finish(report_id).content
    install.service.edit_section(report_id, 1, "Tides rise by 16 metres [1].")
    assert "16 metres [1]. [unverified]" in install.finish(report_id).content
    assert world.calls == []


def test_changes_name_what_was_only_moved_or_retitled(install, report):
    file = Path(report.output_path)
    head, summary, cost, safety, references = file.read_text("utf-8").split("\n## ")
    parts = [head, cost.replace("Cost", "Prices", 1), safety, summary, references]
    file.write_text("\n## ".join(parts), "utf-8")
    install.service.import_edits(report.report_id)
    install.drain()
    changes = install.service.get_changes(report.report_id).changes
    assert [(c.title, c.state) for c in changes] == [("Prices", "retitled"), ("Summary", "moved")]
