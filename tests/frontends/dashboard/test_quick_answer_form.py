"""A quick answer from the first page, and the report that grows from it."""

import pytest
from dashboards import address, click, html, run
from harness import TOPIC

pytestmark = pytest.mark.slow


def test_an_answer_in_the_chosen_language_grows_into_a_report(install, world, visit):
    app = visit()
    assert "Type a topic first" in html(click(app, "quick-answer"))
    app.text_area("unsent-new-topic").set_value(TOPIC)
    app.selectbox("unsent-new-language-en").set_value("zh")
    answer_id = address(click(app, "quick-answer"), "report")
    install.drain()
    assert not world.of("plan") and "简体中文" in world.of("prose")[0].last

    app = visit(report=answer_id)
    run(app.text_area(f"unsent-{answer_id}-question").set_value("And in Spain?"))
    grown = install.rows(address(click(click(app, "grow"), "plan"), "report"))
    assert (grown.topic, grown.depth, grown.language) == (TOPIC, "standard", "zh")
    assert grown.sources == (f"report://{answer_id}",) and not grown.sections
    unsent = visit(report=answer_id).text_area(f"unsent-{answer_id}-question")
    assert unsent.value == "And in Spain?"
