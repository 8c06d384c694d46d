"""A row is decoded again when it changes, and only then."""

from dataclasses import replace

from deep_research.core.records import Report, SavedPassage


def test_only_the_changed_section_is_decoded_again(install):
    report_id = install.start()
    before = install.rows(report_id).sections
    with install.queue.store.reports.editing(report_id) as transaction:
        transaction.save_section(replace(before[0], title="Another title"))
    after = install.rows(report_id).sections
    assert after[0].title == "Another title"
    assert after[1] is before[1]


def test_passages_that_were_read_before_hide_no_new_ones(install, each_database):
    reports = install.queue.store.reports
    first = SavedPassage(2, "https://a.test", "Title", "Costs fell.")
    second, other = replace(first, id=1), replace(first, text="Costs rose.")
    report = Report("r", "Topic", "Title", "en", "2026-01-01", created_at=1)
    with reports.creating(report) as transaction:
        transaction.add_passages([first])
    assert reports.passages("r").pop(2) == first
    with reports.editing("r") as transaction:
        transaction.add_passages([second])
    assert list(reports.passages("r").values()) == [second, first]

    reports.delete("r")
    with reports.creating(replace(report, created_at=2)) as transaction:
        transaction.add_passages([other])
    assert reports.passages("r") == {2: other}
