"""A rewrite is a report of its own, which outlasts its original."""

import pytest
from dashboards import NOTES
from harness import TOPIC
from world import ENGLISH, error

from deep_research.errors import InputError
from deep_research.service import new_report_id


@pytest.fixture
def uploaded(install, service):
    """Return the id of a completed report that rests on an upload."""
    report_id = new_report_id()
    notes = [("notes.txt", NOTES + b" Analysts follow " + ENGLISH.encode() + b".")]
    service.create_once(report_id, TOPIC, None, notes, depth="quick", sections=["Cost"])
    service.update_report_outline(report_id, confirm=True)
    service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"
    return report_id


@pytest.mark.slow
def test_a_rewrite_keeps_its_text_evidence_and_uploads_without_its_original(
    install, service, uploaded
):
    new = install.finish(service.rewrite_report(uploaded, "A talk.").report_id)
    evidence = service.get_evidence(new.report_id, citation=1)
    assert new.status == "completed" and evidence[0].url.endswith("notes.txt")
    service.delete_report(uploaded)

    assert service.markdown(new.report_id) == new.content
    assert service.get_evidence(new.report_id, citation=1) == evidence
    assert "notes.txt" in service.export_report(new.report_id, "html").read_text("utf-8")
    service.refresh_report(new.report_id)
    assert not install.finish(new.report_id).unfinished_change
    changes = service.get_changes(new.report_id)
    assert changes.gone_sources == [] and changes.last_refresh.unreachable == []

    service.delete_report(new.report_id)
    assert not list(install.settings.uploads_dir.iterdir())
    assert not any(file.stat().st_size for file in install.settings.cache_dir.glob("*/*"))


def test_deleting_a_rewrite_leaves_the_originals_uploads(install, service, uploaded):
    service.delete_report(service.rewrite_report(uploaded, "A talk.").report_id)
    assert (install.settings.uploads_dir / uploaded / "notes.txt").exists()


@pytest.mark.slow
def test_a_rewrite_that_failed_to_plan_resumes_and_says_what_it_is(install, service, world):
    original = install.research(sections=["Cost"]).report_id
    world.hook = lambda call: error(402, "Insufficient Balance")
    new_id = new_report_id()
    for _ in range(2):
        assert service.rewrite_report(original, language="zh", new_id=new_id).stage == "plan"
    failed = install.finish(new_id)
    assert (failed.status, failed.stage) == (
        "failed",
        None,
    ) and "generate_report" in failed.next_step
    world.hook = lambda call: None
    service.generate_report(new_id)
    assert install.finish(new_id).rewritten_from == original
    assert [version.action for version in service.get_changes(new_id).versions] == ["rewrite"]
    assert [report.rewritten_from for report in service.list_reports()] == [original, None]


def test_an_unfinished_report_is_not_rewritten(service, draft):
    with pytest.raises(InputError, match="Only a completed report can be rewritten"):
        service.rewrite_report(draft, "A talk.")
