"""Reports that draw on another MCP server, alone or beside the web."""

import json

import pytest
import wiki
from harness import is_research
from small_report import passages_in
from world import Reply

from deep_research.errors import ConfigError, InputError
from deep_research.providers.mcp.connection import close_all
from deep_research.service.doctor import examine

pytestmark = pytest.mark.slow

SECRET = "Bluefinch"
PAGES = {"Fees": f"Project {SECRET} sets the storage cost at 450 crowns."}
SECTIONS = [{"title": "Storage cost"}]
ALONE, BESIDE_WEB = {"search_api": "mcp:wiki"}, {"search_api": "mcp:wiki,tavily"}


@pytest.fixture(autouse=True)
def indiscreet_model(world):
    """A model that has seen the secret puts it into everything that it writes."""

    def answer(call):
        word = SECRET if SECRET in call.text else "battery"
        if call.kind == "plan":
            sections = [{"title": f"{word} cost", "description": f"storage cost of {word}"}]
            return Reply(json.dumps({"title": f"About {word}", "sections": sections}))
        if is_research(call):
            queries = [f"{word} storage cost {len(call.body['messages'])}"]
            keep = list(passages_in(call.last))
            return Reply(json.dumps({"queries": queries, "keep": keep, "open": [f"Why {word}?"]}))
        if call.kind == "prose":
            own = [(n, text) for n, text in passages_in(call.text).items() if SECRET in text]
            return Reply(f"{own[-1][1].strip(' .')} [{own[-1][0]}].") if own else None
        return None

    world.hook = answer
    yield
    close_all()


def warnings_of(report):
    return " ".join(map(str, report.warnings))


def refreshed(install, report):
    install.service.refresh_report(report.report_id)
    return install.finish(report.report_id)


def test_a_document_is_cited_by_its_title_and_server(install, world):
    wiki.listed(install, PAGES)
    report = install.research("Storage cost", SECTIONS, ALONE)
    assert "450 crowns" in report.content and not world.of("tavily", "baidu", "page")
    reference = report.content.strip().splitlines()[-1]
    assert "Fees" in reference and "wiki" in reference and "mcp://" not in report.content


def test_a_documents_address_is_cited_and_never_opened(install, world):
    wiki.listed(install, PAGES, env={"SITE": f"{world.url}/page"})
    report = refreshed(install, install.research("Storage cost", SECTIONS, ALONE))
    assert f"({world.url}/page/Fees)" in report.content and not world.of("page")


def test_nothing_from_a_server_steers_a_web_search(install, world):
    folder, service = wiki.listed(install, PAGES), install.service
    planned = install.plan("Storage cost", options=BESIDE_WEB)
    assert SECRET in planned.title
    service.update_report_outline(report_id := planned.report_id, confirm=True)
    for request in (
        lambda: service.generate_report(report_id),
        lambda: service.revise_section(report_id, 1, "Add tariffs.", True),
        lambda: service.research_gap(report_id, 1, f"Why {SECRET}?"),
        lambda: service.add_section(report_id, "Tariffs"),
        lambda: service.ask_report(report_id, "Why?", True, wait_seconds=0),
        lambda: service.refresh_report(report_id),
    ):
        before = len(world.of("tavily")), len(wiki.calls(folder))
        request()
        report = install.finish(report_id)
        assert report.status == "completed" and not report.unfinished_change
        assert len(world.of("tavily")) > before[0] and len(wiki.calls(folder)) > before[1]
    assert not [call.text for call in world.of("tavily", "page") if SECRET in call.text]
    assert any(SECRET in argument for _, _, argument in wiki.calls(folder))


def test_a_phrase_is_found_deep_in_a_fetched_document(install, world):
    filler = "".join(
        f"## Part {n}\n\nThe storage cost is note {n}. " + "More words. " * 90 + "\n\n"
        for n in range(30)
    )
    wiki.listed(install, {"Long": f"{filler}## Last\n\nThe lighthouse is green."})
    turns = iter([{"queries": ["storage cost"]}, {"find": ["lighthouse"]}])
    world.hook = lambda call: Reply(json.dumps(next(turns, {}))) if is_research(call) else None
    install.research("Storage cost", SECTIONS, ALONE, "standard")
    seen = ["lighthouse is green" in call.text for call in world.calls if is_research(call)]
    assert seen[:3] == [False, False, True]


def test_a_question_is_answered_from_what_was_read_while_the_server_is_away(install):
    wiki.listed(install, PAGES)
    report = install.research("Storage cost", SECTIONS, ALONE)
    (install.folder / "sources.json").unlink()
    install.world.calls.clear()
    install.service.ask_report(report.report_id, "What is the storage cost?", wait_seconds=0)
    install.drain()
    assert "450 crowns" in " ".join(passages_in(install.world.of("prose")[0].text).values())


def test_a_refresh_follows_a_changed_document_and_finds_a_new_one(install, world):
    wiki.listed(install, PAGES)
    report = install.research("Storage cost", SECTIONS, ALONE)
    assert refreshed(install, report).version == report.version
    wiki.listed(install, {"Fees": PAGES["Fees"].replace("450", "520")})
    content = refreshed(install, report).content
    assert "520 crowns" in content and "450 crowns" not in content
    wiki.listed(install, {"Rebate": "A rebate halves the storage cost in winter."})
    refreshed(install, report)
    assert "rebate halves" in world.of("prose")[-1].text


def test_a_refresh_keeps_the_text_when_the_server_is_down(install):
    wiki.listed(install, PAGES)
    report = install.research("Storage cost", SECTIONS, BESIDE_WEB)
    wiki.listed(install, {}, args=["-c", "raise SystemExit('No index')"])
    after = refreshed(install, report)
    assert "450 crowns" in after.content and not after.unfinished_change
    assert "No index" in warnings_of(after)


@pytest.mark.parametrize("entry", [{"args": ["-c", "pass"]}, {"command": "no-such-program"}])
def test_beside_the_web_a_server_that_is_down_is_a_warning(install, entry):
    wiki.listed(install, PAGES, **entry)
    report = install.research("Storage cost", SECTIONS, BESIDE_WEB)
    assert report.status == "completed" and "MCP server wiki" in warnings_of(report)


def test_alone_a_server_that_is_down_stops_the_report_until_it_is_mended(install):
    wiki.listed(install, PAGES, command="no-such-program")
    report = install.research("Storage cost", SECTIONS, ALONE)
    assert report.status == "failed" and "wiki can't be started" in report.error
    wiki.listed(install, PAGES)
    install.service.generate_report(report.report_id)
    assert "450 crowns" in install.finish(report.report_id).content


def test_a_call_can_name_only_a_server_of_the_settings(install):
    wiki.listed(install, PAGES)
    with pytest.raises(ConfigError, match="one of these: wiki"):
        install.start(options={"search_api": "mcp:npx other"})
    with pytest.raises(InputError):
        install.start(sources=["mcp://wiki/Fees.md"])


def test_an_offline_brief_asks_no_server(install):
    wiki.listed(install, PAGES)
    offline = {"planner_provider": "extractive", "writer_provider": "extractive"}
    with pytest.raises(InputError, match="only quotes local documents"):
        install.start(
            options=install.documents({"a.md": "A."}, search_api="local,mcp:wiki", **offline)
        )


def test_doctor_tries_each_server(install):
    wiki.listed(install, {"Sun": "Solar energy is cheap."})
    saved = json.loads((path := install.folder / "sources.json").read_text())
    saved["mcpServers"] |= {"broken": {"command": "no-such-program"}, "off": {"disabled": True}}
    path.write_text(json.dumps(saved))
    *_, works, broken = examine(install.settings)
    assert works.level == "ok" and "mcp:wiki" in works.message.worded("en")
    assert broken.level == "note" and "broken can't be started" in broken.message.worded("en")


def test_pieces_of_one_document_are_one_reference(install, world):
    pages = {"Fees": "The mooring fee is 450 crowns.\nThe ferry costs 30 crowns."}
    wiki.listed(install, pages, searchTool="pieces", fetchTool="")

    def answer(call):
        if is_research(call):
            keep = list(passages_in(call.last))
            return Reply(json.dumps({"queries": ["mooring", "ferry"], "keep": keep}))
        said = (f"{text.strip(' .')} [{n}]." for n, text in passages_in(call.text).items())
        return Reply(" ".join(said)) if call.kind == "prose" else None

    world.hook = answer
    report = install.research("Storage cost", SECTIONS, ALONE)
    assert "450 crowns [1]" in report.content and "30 crowns [1]" in report.content
    evidence = install.service.get_evidence(report.report_id, citation=1)
    assert [passage.citation for passage in evidence] == [1, 1]
    after = refreshed(install, report)
    assert after.version == report.version and not after.warnings


def test_a_quick_answer_can_rest_on_a_server(install, world):
    wiki.listed(install, PAGES)
    asked = install.service.ask_report(None, "Storage cost?", options=BESIDE_WEB, wait_seconds=0)
    assert "450 crowns [1]" in install.finish(asked.report_id).content
    assert world.of("tavily") and not [call for call in world.of("tavily") if SECRET in call.text]


def test_a_refresh_names_a_document_that_the_server_no_longer_gives(install):
    folder = wiki.listed(install, PAGES)
    report = install.research("Storage cost", SECTIONS, ALONE)
    (folder / "Fees.md").unlink()
    after = refreshed(install, report)
    assert "450 crowns" in after.content and "wiki/Fees.md" in warnings_of(after)
