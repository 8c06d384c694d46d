"""Reports that the first release left in each of its states open whole, go on, and can be changed."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from harness import as_first_released

from deep_research.store.liveness import lock_file

TOLD = json.loads((Path(__file__).parent / "schema_1_states.json").read_text("utf-8"))
"""What that release said of each report."""
IDS = {name: told["view"]["report_id"] for name, told in TOLD.items()}
# Searching again was part of one step, and is now a step of its own.
TOLD["searching again"]["view"]["sections"][1]["status"] = "researching"


@pytest.fixture
def service(install, each_database, released):
    with closing(released()) as db:
        workers = db.execute_sql("select id from worker").fetchall()
    (install.data / "workers").mkdir()
    for (name,) in workers:  # As a killed worker leaves it.
        lock_file(install.settings, name).touch()
    return install.service


def only(service, name):
    """So that every call is that report's."""
    for other in IDS.keys() - {name}:
        service.delete_report(IDS[other])
    return IDS[name]


def as_far_as(old, new):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def as_first_exported(old, new):
    """That release guessed at a claim's sentence. With no checker's pointer, the passage is whole."""
    for before, section in zip(old["sections"], new["sections"], strict=True):
        section["markdown"] = section["markdown"] and as_first_released(section["markdown"])
        quotes = (
            [q for claim in s["claims"] for q in claim["evidence"]] for s in (before, section)
        )
        for guess, whole in zip(*quotes, strict=True):
            assert guess["quote"] in whole["quote"]
            assert str(guess["link"]).partition("#")[0] == str(whole["link"]).partition("#")[0]
            whole |= {"quote": guess["quote"], "link": guess["link"]}
    return new


def test_every_report_reads_as_it_did(service, world):
    for name, old in TOLD.items():
        report_id = IDS[name]
        new = {"markdown": as_first_released(service.markdown(report_id))}
        new["view"] = service.get_report(report_id).model_dump(mode="json")
        if "export" in old:
            export = json.loads(service.export_report(report_id, "json").read_text("utf-8"))
            new["export"] = as_first_exported(old["export"], export)
            new["evidence"] = [p.model_dump() for p in service.get_evidence(report_id, 1)]
        for part in {"view", "export"} & old.keys():
            assert set(new[part]["warnings"]) == set(old[part]["warnings"]), name
            new[part]["warnings"] = old[part]["warnings"]  # Their order is not promised.
        for part in old:
            assert as_far_as(old[part], new[part]) == old[part], (name, part)
    for format in ("md", "html", "docx"):
        assert service.export_report(IDS["chinese"], format).stat().st_size
    assert world.calls == []


def test_each_request_became_a_run(install, service):
    runs = {
        name: (report.version, *(f"{run.kind} {run.state}" for run in report.runs))
        for name, report in zip(IDS, map(install.rows, IDS.values()), strict=True)
    }
    assert runs == {
        "revised": (1, "generate done", "revise done", "revise dropped"),
        "revising": (1, "generate done", "revise active"),
        "searching again": (1, "generate done", "revise active"),
        "chinese": (1, "generate done"),
        "draft": (0, "plan done", "plan stopped"),
        "confirmed": (0,),
        "cancelled": (0, "generate stopped"),
        "failed plan": (0, "plan stopped"),
        "failed": (0, "generate stopped"),
        "running": (0, "generate active"),
        "planning": (0, "plan active"),
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", ["failed", "running"])
def test_a_half_written_report_pays_only_for_the_rest(install, service, world, name):
    report_id = only(service, name)
    before = install.rows(report_id)
    service.generate_report(report_id)
    report = install.finish(report_id)
    after = install.rows(report_id)
    assert (report.status, report.version, report.error) == ("completed", 1, None)
    assert after.sections[1].text == before.sections[1].text
    assert all(step in after.steps for step in before.steps if step.state == "done")
    assert (len(world.of("prose")), world.of("tavily", "page")) == (2, [])
    assert all(claim.verdict == "supported" for s in after.sections[::2] for claim in s.claims)
    assert after.usage.model_calls == before.usage.model_calls + sum(
        c.is_model for c in world.calls
    )


@pytest.mark.slow
@pytest.mark.parametrize(("name", "word"), [("revising", "BRISK"), ("searching again", "MINING")])
def test_a_revision_under_way_ends_in_a_second_version(install, service, world, name, word):
    report_id = only(service, name)
    report = install.finish(report_id)
    assert (report.status, report.version, report.error) == ("completed", 2, None)
    [written] = world.of("prose")
    assert word in written.text and not world.of("tavily", "page"), "its journal is replayed"
    first = service.get_report(report_id, include_content=True, version=1)
    assert as_first_released(first.content) == TOLD[name]["markdown"]
    assert first.content != report.content


@pytest.mark.slow
def test_reports_that_had_not_begun_go_on(install, service):
    service.retry_plan(IDS["failed plan"])
    for name in ("failed plan", "planning"):
        assert install.finish(IDS[name]).status == "draft"
    service.update_report_outline(IDS["draft"], confirm=True)
    for name in ("draft", "confirmed", "cancelled"):
        service.generate_report(IDS[name])
        report = install.finish(IDS[name])
        assert (report.status, report.error) == ("completed", None)
        assert not any("unchanged" in warning for warning in report.warnings)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["revised", "chinese"])
def test_a_completed_report_can_be_changed_and_restored(install, service, world, name):
    report_id, world.lang = only(service, name), TOLD[name]["view"]["language"][:2]
    changes = [
        lambda: service.revise_section(report_id, 2, "Say more.", search_again=True),
        lambda: service.edit_section(report_id, 1, text="My own words [1]."),
        lambda: service.add_section(report_id, "Mining"),
        lambda: service.restore_version(report_id, 1),
    ]
    contents = [service.markdown(report_id)]
    for version, change in enumerate(changes, 2):
        change()
        report = install.finish(report_id)
        assert (report.status, report.version, report.error) == ("completed", version, None)
        contents.append(report.content)
    assert len(set(contents)) == 4 and contents[-1] == contents[0]
    assert "My own words" in contents[2] and "Mining" in contents[3]


def test_deleting_a_report_leaves_none_of_its_rows(install, service):
    for report_id in IDS.values():
        service.delete_report(report_id)
    with install.queue.store.database.connection() as db:
        tables = ("run", "version", "section", "passage", "step", "call")
        assert not [t for t in tables if db.execute_sql(f'select * from "{t}"').fetchall()]
