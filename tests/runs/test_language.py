"""Who names a report's language, and what follows from it."""

import json

import pytest
from world import Reply

from deep_research.export.labels import labels_for
from deep_research.prose.user_text import FLAGS

pytestmark = pytest.mark.slow

DUTCH = "Hoe veranderen batterijen de elektriciteitsmarkt?"


def planner_says(world, language):
    outline = json.dumps({"language": language, "title": "T", "sections": [{"title": "A"}]})
    world.hook = lambda call: Reply(outline) if '"sections"' in call.text else None


@pytest.mark.parametrize(
    ("topic", "given", "named", "language"),
    [
        (DUTCH, None, "nl", "nl"),
        (DUTCH, "auto", "Dutch", "nl"),
        (DUTCH, "en", "nl", "en"),
        ("Miten akut muuttavat markkinoita?", None, "fi", "fi"),
        ("儲能的前景", None, "zh", "zh-TW"),
        ("比较 PostgreSQL 和 SQLite", None, "en", "zh"),
        ("Heat pumps", None, ["not", "a code"], "en"),
    ],
)
def test_the_planner_names_what_the_user_left_open(install, world, topic, given, named, language):
    planner_says(world, named)
    assert install.plan(topic, language=given).language == language


def test_the_writer_is_told_and_a_redone_outline_keeps_it(install, world):
    planner_says(world, "nl")
    report_id = install.plan(DUTCH).report_id
    planner_says(world, "en")
    install.service.update_report_outline(report_id, feedback="Shorter", wait_seconds=0)
    install.drain()
    install.service.update_report_outline(report_id, confirm=True)
    install.service.generate_report(report_id)
    assert install.finish(report_id).language == "nl"
    install.service.ask_report(report_id, "Wat kosten batterijen?", wait_seconds=0)
    assert install.rows(report_id).asked[0].request.language == "nl"
    assert all("language is Dutch." in call.text for call in world.calls if call.kind == "prose")


def test_a_traditional_topic_gets_traditional_labels(install):
    report = install.research("儲能如何改變電力市場？")
    assert report.language == "zh-TW" and "\n## 參考文獻\n" in report.content


@pytest.mark.parametrize("language", ["en", "zh", "zh-TW"])
def test_flags_are_known_again_in_typed_text(language):
    assert all(FLAGS.fullmatch(f"[{flag}]") for flag in labels_for(language).flags.values())
