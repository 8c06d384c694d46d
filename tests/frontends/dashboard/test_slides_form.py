"""Making slides from a report's page: a talk is written first, and then downloaded."""

import io

import pptx
import pytest
from dashboards import address, click, run
from pptx.util import Inches

pytestmark = pytest.mark.slow


def test_a_talk_is_written_and_offered_in_the_attached_design(install, visit):
    original = install.research(sections=["Cost of storage"]).report_id
    deck, file = pptx.Presentation(), io.BytesIO()
    deck.slide_width = Inches(11)
    deck.save(file)
    app = run(visit(report=original).pills(f"format-{original}").set_value("pptx"))
    app = run(app.file_uploader[0].set_value([("ours.pptx", file.getvalue(), "text/plain")]))
    talk = address(click(app, "make-slides"), "report")
    assert talk != original and "one slide" in install.rows(talk).instructions

    install.drain()
    app = visit(report=talk)
    assert app.get("download_button") and "make-slides" not in [b.key for b in app.button]
    [made] = [path for path in install.data.rglob("*.pptx") if talk[:8] in str(path)]
    assert pptx.Presentation(made).slide_width == Inches(11)
