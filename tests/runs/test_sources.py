"""Sources belong to the report."""

import json

import pytest
from harness import SECTIONS
from world import Reply

from deep_research.errors import InputError


def stored(install):
    with install.queue.store.database.connection() as db:
        return db.execute_sql("select url, content from source").fetchall()


@pytest.mark.slow
def test_a_page_is_fetched_and_stored_once_whoever_finds_it(install, world, each_database):
    same = Reply(json.dumps({"queries": ["storage cost"]}))
    world.hook = lambda call: same if '"queries"' in call.text else None
    report_id = install.research(options={"search_api": "baidu"}).report_id
    install.service.add_section(report_id, "Price")
    assert install.finish(report_id).version == 2
    assert len(world.of("baidu")) == 3 and len(world.of("page")) == len(stored(install)) == 5
    store = install.queue.store
    for passage in store.reports.passages(report_id).values():
        assert passage.text in store.sources.get(report_id, passage.source_id).text
    assert all(len(content) < 4000 for _, content in stored(install)), "13 kB each, uncompressed"


def test_a_changed_file_is_a_new_source_and_old_versions_keep_theirs(install, tmp_path):
    notes = tmp_path / "fees.md"
    notes.write_text("The mooring fee in the harbour is 300 crowns.")
    options = {"planner_provider": "extractive", "writer_provider": "extractive"}
    options["search_api_config"] = {"paths": [str(notes)]}
    report = install.research("Mooring fee", ["Mooring fee"], options)
    notes.write_text("The ferry to the island sails at dawn on every weekday.")
    install.service.add_section(report.report_id, "Ferry")
    assert "dawn" in install.finish(report.report_id).content and len(stored(install)) == 2
    assert install.service.markdown(report.report_id, 1) == report.content


@pytest.mark.slow
def test_given_addresses_are_read_told_to_the_planner_and_cited(install, world):
    [(url, title, _)] = world.results("storage cost", 1)
    world.hook = lambda call: Reply({"results": []}) if call.kind == "tavily" else None
    gone = f"{world.sites[0]}/gone"
    sources = [f"{url}?utm_source=mail#top", url, gone]
    plan = install.plan(options={"search_api": "tavily"}, depth="quick", sources=sources)
    assert title in world.of("plan")[0].text
    install.service.update_report_outline(plan.report_id, SECTIONS[1:2], confirm=True)
    install.service.generate_report(plan.report_id)
    report = install.finish(plan.report_id)
    assert f"({url})" in report.content and len(world.of("page")) == 1
    assert [gone in warning and "404" in warning for warning in report.warnings] == [True]


@pytest.mark.parametrize("address", ["notes.pdf", "file:///etc/hosts", "http://me:pw@a.example", 7])
def test_what_is_no_web_address_is_refused(install, address):
    with pytest.raises(InputError, match="Source 2 is not a web address"):
        install.service.create_report_plan("Tides", sources=["https://a.example/", address])


@pytest.mark.parametrize("sections", [None, ["Tides"]])
def test_nothing_readable_is_said_before_any_spending(install, world, tmp_path, sections):
    (file := tmp_path / "tides.pdf").write_bytes(b"%PDF-1.4 broken")
    options = {"search_api_config": {"paths": [str(file)]}}
    report = (
        install.research("Tides", sections, options) if sections else install.plan(options=options)
    )
    assert "tides.pdf" in report.error and world.calls == []


@pytest.mark.slow
def test_one_text_at_several_addresses_is_one_source(install, world):
    text = " ".join(f"A survey of {n} firms found that storage cost fell." for n in range(100, 190))
    hits = [
        {"url": f"https://site{n}.example/", "title": "Storage", "content": "", "raw_content": text}
        for n in range(3)
    ]
    world.hook = lambda call: Reply({"results": hits}) if call.kind == "tavily" else None
    report = install.research(options={"search_api": "tavily"})
    passages = install.queue.store.reports.passages(report.report_id).values()
    assert {passage.url for passage in passages} == {"https://site0.example/"}
