"""Text that no version holds yet is never left out, dropped or tied to other sources."""

import re
from pathlib import Path

import pytest

from deep_research.errors import InputError

pytestmark = pytest.mark.slow


def cited_urls(install, report_id):
    passages = install.queue.store.reports.passages(report_id)
    claims = install.rows(report_id).section(3).claims
    return [passages[number].url for claim in claims for number in claim.passage_ids]


@pytest.mark.parametrize("cites", [1, None])
def test_text_with_earlier_numbers_keeps_its_sources(install, report, cites):
    service, report_id = install.service, report.report_id
    text, urls = service.section_text(report_id, 3), cited_urls(install, report_id)
    for section_id in (1, 2):
        service.edit_section(report_id, section_id, remove=True)
        install.drain()
    assert service.section_text(report_id, 3) != text
    service.edit_section(report_id, 3, f"{text}\n\nMy remark.", cites=cites)
    assert "My remark." in install.finish(report_id).content
    assert cited_urls(install, report_id) == urls


def test_nothing_is_made_without_the_changes_in_the_file(install, report):
    service, report_id, file = install.service, report.report_id, Path(report.output_path)
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert service.export_report(report_id, "html").exists()
    file.write_bytes(file.read_bytes().replace(b"## Cost", b"## My prices"))
    with pytest.raises(InputError, match="deep-research import"):
        service.export_report(report_id, "html")
    with pytest.raises(InputError, match="deep-research import"):
        service.rewrite_report(report_id, words=300)
    service.import_edits(report_id)
    install.drain()
    assert "My prices" in service.export_report(report_id, "html").read_text("utf-8")


def test_a_cancelled_edits_text_outlasts_the_next_change(install, report):
    install.service.edit_section(report.report_id, 2, "My 自己的 words.")
    install.service.cancel_report(report.report_id)
    install.service.restore_version(report.report_id, 1)
    [warning] = install.finish(report.report_id).warnings
    [file] = Path(report.output_path).parent.glob("unsaved/*")
    assert str(file) in warning and file.read_text("utf-8") == "My 自己的 words.\n"


@pytest.mark.parametrize("marker", ["［{}］ ", "[{}]", "（{}）", "{}．", "{}.", "【{}】"])
def test_a_list_renumbered_in_any_style_keeps_each_sentences_source(install, pages, marker):
    file = Path(pages.report.output_path)
    before = file.read_text("utf-8")
    text = re.sub(r"\[([12])\]", lambda found: f"[{3 - int(found[1])}]", before)
    text = re.sub(r"(?m)^([12])\. ", lambda found: marker.format(3 - int(found[1])), text)
    file.write_text(text, "utf-8")
    install.service.import_edits(pages.id)
    assert not install.finish(pages.id).warnings
    assert install.service.markdown(pages.id) == before
