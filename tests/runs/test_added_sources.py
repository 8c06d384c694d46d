"""Earlier reports lend their sources, and a finished report takes more."""

import json

import pytest
from harbour import FEE, FERRY, RAISED, SECTIONS, Harbour
from harness import is_research
from world import PASSAGE, Reply

from deep_research.errors import InputError
from deep_research.service import new_report_id

pytestmark = pytest.mark.slow

WINTER = "No ferry runs in winter."


def finished(harbour, report_id):
    service = harbour.install.service
    service.update_report_outline(report_id, confirm=True)
    service.generate_report(report_id)
    assert harbour.install.finish(report_id).status == "completed"
    harbour.id = report_id


def borrow(harbour, sections=SECTIONS):
    """Start a report from the harbour's sources, in a world where a search finds nothing."""
    harbour.world.hook = lambda call: (
        Reply({"results": []}) if call.kind == "tavily" else harbour.answer(call)
    )
    return harbour.install.service.create_report_plan(
        "Harbour",
        {"search_api": "tavily"},
        sections=sections,
        sources=[f"report://{harbour.id}"],
    ).report_id


def refresh(harbour, **more):
    harbour.install.service.refresh_report(harbour.id, **more)
    report = harbour.install.finish(harbour.id)
    assert not report.error and not report.unfinished_change
    return report


def uploaded(install, files):
    harbour, report_id = Harbour(install, None), new_report_id()
    documents = [(name, text.encode()) for name, text in files]
    install.service.create_once(report_id, "Harbour", None, documents, sections=SECTIONS)
    finished(harbour, report_id)
    return harbour


def test_lent_sources_outlast_their_lender(each_database, harbour):
    lender, borrower = harbour.id, borrow(harbour)
    harbour.install.service.delete_report(lender)
    harbour.world.calls.clear()
    finished(harbour, borrower)
    assert (harbour.text(2), harbour.text(3)) == (FERRY, FEE) and not harbour.world.of("page")
    report = refresh(harbour)
    assert report.version == 1 and not harbour.changes().last_refresh.unreachable


def test_a_lent_source_is_followed_by_a_refresh(harbour):
    finished(harbour, borrow(harbour))
    harbour.put("fee", RAISED)
    assert refresh(harbour).version == 2 and harbour.text(3) == RAISED


def test_only_current_readings_are_lent(harbour):
    harbour.put("fee", RAISED)
    harbour.put("ferry", 404)
    harbour.refresh()
    harbour.world.calls.clear()
    finished(harbour, borrow(harbour, [{"title": "Fee"}]))
    assert harbour.text(1) == RAISED
    assert not any(FEE in call.text or FERRY in call.text for call in harbour.world.calls)


def test_a_lent_upload_is_kept_when_its_file_has_gone(install):
    harbour = uploaded(install, [("fee.md", FEE), ("ferry.md", FERRY)])
    lender = harbour.id
    finished(harbour, borrow(harbour))
    install.service.delete_report(lender)
    assert not list(install.settings.uploads_dir.iterdir())
    report = refresh(harbour)
    assert (report.version, harbour.text(3)) == (1, FEE)
    assert not harbour.changes().last_refresh.unreachable and not harbour.changes().gone_sources


@pytest.mark.parametrize("later", [False, True])
def test_a_lent_file_never_shapes_a_web_search(install, world, later):
    secret = "Bluefinch"
    notes = install.documents({f"{secret}.md": f"{secret} lowers the storage cost by 41 percent."})
    lender = install.research("Storage cost", [{"title": "Storage cost"}], notes).report_id

    def indiscreet(call):
        word = secret if secret in call.text else "battery"
        if call.kind == "plan":
            return Reply(
                json.dumps({"title": word, "sections": [{"title": f"{word} storage cost"}]})
            )
        if is_research(call):
            keep = [int(number) for number, _ in PASSAGE.findall(call.text)]
            queries = [f"{word} storage cost {len(call.body['messages'])}"]
            return Reply(json.dumps({"queries": queries, "keep": keep}))
        return None

    world.hook, service, loan = indiscreet, install.service, [f"report://{lender}"]
    world.calls.clear()
    report_id = install.plan("Storage cost", sources=None if later else loan).report_id
    service.update_report_outline(report_id, confirm=True)
    service.generate_report(report_id)
    install.finish(report_id)
    service.refresh_report(report_id, sources=loan if later else None)
    install.finish(report_id)
    assert any("41 percent" in call.text for call in world.of("prose"))
    service.ask_report(report_id, "What lowers the cost?", search=True, wait_seconds=0)
    service.revise_section(report_id, 1, "Say more.", search_again=True)
    install.drain()
    queries = [call.text for call in world.of("tavily", "baidu")]
    assert queries and not any(secret in query for query in queries)


@pytest.mark.parametrize(
    ("source", "error"),
    [("report://0123456789ab", "no report 0123456789ab"), ("report://../x", "no report")],
)
def test_an_unknown_lender_is_named_and_nothing_is_made(install, source, error):
    with pytest.raises(InputError, match=error):
        install.service.create_report_plan("Harbour", sections=SECTIONS, sources=[source])
    assert not install.service.list_reports()


def test_a_report_that_has_read_nothing_cannot_lend(install):
    outline = install.service.create_report_plan("Harbour", sections=SECTIONS).report_id
    with pytest.raises(InputError, match="no stored sources"):
        install.service.create_report_plan("Port", sources=[f"report://{outline}"])


def test_a_finished_report_takes_a_file_and_keeps_it(harbour, tmp_path):
    (path := tmp_path / "winter.md").write_text(WINTER, "utf-8")
    assert refresh(harbour, paths=[str(path)]).version == 2 and WINTER in harbour.text(2)
    path.write_text(WINTER.replace("winter", "January"), "utf-8")
    assert refresh(harbour).version == 3 and "January" in harbour.text(2)


def test_a_finished_report_takes_an_address(harbour):
    harbour.pages["winter"] = WINTER
    harbour.world.offered.add(url := f"{harbour.world.sites[0]}/page/winter")
    harbour.world.hook = lambda call: (
        Reply({"results": []}) if call.kind == "tavily" else harbour.answer(call)
    )
    assert refresh(harbour, sources=[url]).version == 2 and WINTER in harbour.text(2)


@pytest.mark.parametrize("as_path", [False, True])
def test_an_upload_replaces_the_one_with_its_name(install, tmp_path, as_path):
    harbour = uploaded(install, [("fee.md", "A draft."), ("fee.md", FEE), ("ferry.md", FERRY)])
    (path := tmp_path / "Fee.md").write_text(RAISED, "utf-8")
    more = {"paths": [str(path)]} if as_path else {"documents": [("Fee.md", RAISED.encode())]}
    assert refresh(harbour, **more).version == 2
    assert (harbour.text(3), harbour.text(3, version=1)) == (RAISED, FEE)
    assert len(install.rows(harbour.id).chosen.search_api_config.paths) == 2
    assert len(list((install.settings.uploads_dir / harbour.id).iterdir())) == 2


def test_a_refused_refresh_replaces_and_adds_nothing(install):
    harbour = uploaded(install, [("fee.md", FEE), ("ferry.md", FERRY)])
    before, newer = install.rows(harbour.id), [("fee.md", RAISED.encode())]
    for more in (
        {"sources": ["ftp://harbour"]},
        {"sources": [f"report://{harbour.id}"]},
        {"paths": [str(install.folder / "missing.md")]},
    ):
        with pytest.raises(InputError):
            install.service.refresh_report(harbour.id, documents=newer, **more)
    assert install.rows(harbour.id) == before
    install.service.refresh_report(harbour.id)
    with pytest.raises(InputError, match="under way"):
        install.service.refresh_report(harbour.id, documents=newer)
    assert (install.settings.uploads_dir / harbour.id / "fee.md").read_text("utf-8") == FEE
