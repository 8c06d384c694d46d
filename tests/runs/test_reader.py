"""A report is addressed only to a reader whom the user named."""

import json

import pytest
from world import Reply

from deep_research.research.planning import is_named_in


@pytest.mark.parametrize(
    ("reader", "typed", "named"),
    [
        ("CTO", "A memo for our cto.", True),
        ("CTO", "给ＣＴＯ写备忘录", True),
        ("技术委员会", "给AI技术委员会写", True),
        ("Comité exécutif", "pour le comité exécutif", True),
        ("CTO", "Vector databases", False),
        ("CTO Jane", "A memo for our CTO", False),
        ("董事会", "给技术委员会写", False),
        ("-", "A memo - short", False),
    ],
)
def test_a_reader_is_named_if_all_its_words_were_typed(reader, typed, named):
    assert is_named_in(reader, typed) is named


def planner_names(small, reader):
    sections = [{"title": "Ferry", "research": True}]
    outline = Reply(json.dumps({"reader": reader, "title": "Memo", "sections": sections}))
    small.fault = lambda call: outline if call.kind == "plan" else None


@pytest.mark.slow
def test_the_reader_is_planned_reviewed_printed_and_carried_into_a_rewriting(small):
    service, install = small.service, small.install

    def plan(reader, feedback=None):
        planner_names(small, reader)
        if feedback:
            service.update_report_outline(report_id, feedback=feedback, wait_seconds=0)
        install.drain()
        return service.get_report(report_id).reader

    report_id = service.create_report_plan("A harbour memo for our CTO", wait_seconds=0).report_id
    assert plan("Board") == ""
    assert plan("CTO", "Again") == "CTO"
    assert plan("Board", "It is for the board") == "Board"
    assert plan("Mayor", "Shorter") == "Board"
    assert plan("", "Address it to nobody") == ""
    assert service.update_report_outline(report_id, reader="Port\nOffice").reader == "Port Office"
    assert service.update_report_outline(report_id, reader=" ").reader == ""
    service.update_report_outline(report_id, reader="CFO", confirm=True)
    service.generate_report(report_id)
    assert install.finish(report_id).content.startswith("# Memo\n\n**To:** CFO\n\n**Date:** ")
    for wish, planned, reader in [
        ({"words": 300}, "", "CFO"),
        ({"instructions": "Translate this"}, "CFO", "CFO"),
        ({"instructions": "One page for the board"}, "Board", "Board"),
        ({"instructions": "A public talk"}, "", ""),
    ]:
        planner_names(small, planned)
        assert install.finish(service.rewrite_report(report_id, **wish).report_id).reader == reader
