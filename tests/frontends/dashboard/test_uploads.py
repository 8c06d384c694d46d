"""Files that are uploaded with a form."""

import pytest
from dashboards import NOTES, address, click, html
from harness import TOPIC

from deep_research.errors import InputError
from deep_research.service import new_report_id


@pytest.mark.slow
def test_offline_brief_from_an_upload(install, world, visit):
    install.env["DEEPSEEK_API_KEY"] = ""
    app = visit()
    app.text_area("unsent-new-topic").set_value("What do tidal turbines cost?")
    app.toggle("unsent-new-offline").set_value(True)
    assert "Upload at least one" in html(click(app, "plan"))
    app.file_uploader("files-new-documents").set_value([("潮汐 notes.txt", NOTES, "text/plain")])
    report_id = address(click(app, "plan"), "report")
    install.drain()
    click(visit(report=report_id), "confirm")
    install.drain()
    assert "240 euros" in html(visit(report=report_id)) and not world.calls


def test_uploads_get_safe_names_and_go_with_their_report(install):
    names = ["../../a.txt", "C:\\x\\A.TXT", "CON.md", "~$draft.txt", ".hidden.txt", "报告?.txt"]
    service, report_id = install.service, new_report_id()
    service.create_once(report_id, TOPIC, {}, [(name, NOTES) for name in names])
    saved = {path.name for path in (install.settings.uploads_dir / report_id).iterdir()}
    assert saved == {"a.txt", "A (2).txt", "_CON.md", "draft.txt", "hidden.txt", "报告.txt"}
    assert len(install.rows(report_id).chosen.search_api_config.paths) == len(names)
    service.delete_report(report_id)
    assert not list(install.settings.uploads_dir.iterdir())


@pytest.mark.parametrize(("topic", "name"), [(TOPIC, "b.exe"), (" ", "b.txt")])
def test_a_refused_report_leaves_no_upload(install, topic, name):
    with pytest.raises(InputError):
        install.service.create_once(new_report_id(), topic, {}, [("a.txt", NOTES), (name, NOTES)])
    assert not list(install.settings.uploads_dir.glob("*"))
