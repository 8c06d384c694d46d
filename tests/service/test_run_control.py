"""Cancelling a report and resuming it."""


def test_cancelled_report_spends_nothing_until_it_is_resumed(install, service, world):
    report_id = install.start(sections=["Cost"])
    service.cancel_report(report_id)
    assert install.finish(report_id).status == "cancelled" and not world.calls
    service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"
