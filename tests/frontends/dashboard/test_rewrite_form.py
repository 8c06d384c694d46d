"""Rewriting a report as a new one, from its reading page."""

import pytest
from dashboards import address, click, html, run
from world import error

pytestmark = pytest.mark.slow


@pytest.fixture
def original(install):
    return install.research(sections=["Cost of storage"]).report_id


def choose(visit, original, form):
    return run(visit(report=original).pills(f"rewrite-as-{original}").set_value(form))


@pytest.mark.parametrize(
    ("form", "language", "words"),
    [("translation", "zh", None), ("page", "en", 400), ("talk", "en", 1300)],
)
def test_a_ready_form_opens_the_new_report(install, visit, original, form, language, words):
    app = click(choose(visit, original, form), "rewrite-report")
    new = install.rows(address(app, "report"))
    assert new.id != original and (new.language, new.words) == (language, words)
    assert bool(new.instructions) == (form != "translation")


def test_own_instructions_from_a_failure_to_the_history(install, world, visit, original):
    app = click(choose(visit, original, "own"), "rewrite-report")
    assert "Say what should change" in html(app)
    app = run(app.text_area(f"unsent-{original}-rewrite-report").set_value("For the board."))
    new_id = address(click(app, "rewrite-report"), "report")
    assert install.rows(new_id).instructions == "For the board."
    assert "Cost of storage" not in html(visit(report=new_id))

    world.hook = lambda call: error(402, "Insufficient Balance")
    install.drain()
    assert address(click(visit(report=new_id), "again"), "report") == original
    world.hook = lambda call: None
    click(visit(report=new_id), "retry")
    install.drain()
    assert "rewritten from another report" in html(visit(report=new_id))
    assert html(visit(view="history", lang="zh")).count("由另一份报告改写") == 1
