"""A row is decoded again when it changes, and only then."""

from dataclasses import replace


def test_only_the_changed_section_is_decoded_again(install):
    report_id = install.start()
    before = install.rows(report_id).sections
    with install.queue.store.reports.editing(report_id) as transaction:
        transaction.save_section(replace(before[0], title="Another title"))
    after = install.rows(report_id).sections
    assert after[0].title == "Another title"
    assert after[1] is before[1]
