import zlib
from itertools import count

import pytest
from harness import asked_twice, is_research
from picture_files import page, saved, scan, sent, word_file
from world import PASSAGE, Reply

from deep_research.evidence.reading import libreoffice
from deep_research.evidence.reading.pdf import ocr
from deep_research.research import pictures as reading

FEE = "The mooring fee is 450 crowns."
ONE = [{"title": "Mooring fee"}]
THREE = [*ONE, {"title": "Mooring rules"}, {"title": "Mooring history"}]
NO_VISION = Reply({"error": {"message": "unknown variant `image_url`, expected `text`"}}, 400)
OFFLINE = {"planner_provider": "extractive", "writer_provider": "extractive"}


@pytest.fixture(autouse=True)
def model(world, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)

    def shown(call):
        return [int(number) for number, _ in PASSAGE.findall(call.last)]

    def write(call):
        cited = [n for n, text in PASSAGE.findall(call.text) if "450 crowns" in text]
        if call.kind == "prose" and cited:
            return Reply(f"The mooring fee is 450 crowns [{cited[0]}].")
        return None

    world.picture, world.hook = lambda call: FEE, write
    world.research = lambda c: {"queries": ["mooring fee"], "keep": shown(c), "read": shown(c)[:1]}


@pytest.fixture
def files(install):
    def save(pictures, **options):
        options = install.documents({}, search_api="local", **options)
        for name, data in pictures.items():
            (install.folder / "papers" / name).write_bytes(data)
        return options

    return save


def answering(world, kind, reply):
    usual = world.hook
    world.hook = lambda call: (reply(call) if call.kind == kind else None) or usual(call)


def serve(world, pages):
    answering(world, "page", lambda call: pages.get(call.text.rpartition("/")[2]))
    return [f"{world.sites[0]}/page/{name}" for name in pages]


def test_a_picture_is_paid_for_once_and_shown_on_its_card(install, world, files, each_database):
    options = files({"fees.png": saved(page(), "PNG")})
    report = install.research("Mooring", THREE, options)
    service, report_id = install.service, report.report_id
    assert "450 crowns" in report.content and sent(world.of("picture")[0]).size == (600, 800)
    assert report.usage.model_calls == sum(call.is_model for call in world.calls)
    assert service.get_evidence(report_id, 1)[0].from_picture
    cards = service.page(report_id, report.version).pieces.references
    assert "Read from this picture" in cards and "data:image/webp" in cards
    assert "data:image/webp" in service.export_report(report_id, "html").read_text("utf-8")

    service.ask_report(report_id, "What is the mooring fee?", search=True, wait_seconds=0)
    install.drain()
    service.refresh_report(report_id)
    assert install.finish(report_id).version == report.version
    assert "450 crowns" in install.research("Mooring again", ONE, options).content
    assert len(world.of("picture")) == 1


def test_a_long_scan_waits_for_the_outline_and_is_in_its_estimate(install, world, files):
    numbers = count()
    world.picture = lambda call: f"{FEE} Berth {next(numbers)} is free."
    small = install.service.create_report_plan("Mooring", files({"a.pdf": scan(1)}), sections=ONE)
    options = files({"a.pdf": scan(25)})
    large = install.service.create_report_plan("Mooring", options, sections=ONE)
    assert large.at_most.tokens - small.at_most.tokens > 24 * 1024
    assert install.plan("Mooring", options=options).status == "draft"
    assert not world.of("picture")

    report = install.research("Mooring", ONE, options)
    assert len(world.of("picture")) == 25 and not report.warnings
    files({"a.pdf": scan(26)})
    install.service.refresh_report(report.report_id)
    install.finish(report.report_id)
    assert len(world.of("picture")) == 26


def test_a_rerun_pays_only_for_the_picture_that_failed(install, world, files):
    calls = count()
    busy = Reply({"error": {"message": "Busy"}}, 503, {"Retry-After": "0"})
    answering(world, "picture", lambda call: busy if next(calls) == 2 else None)
    report_id = install.start("Mooring", ONE, files({"a.pdf": scan(4)}))
    install.worker()
    install.wait(report_id)
    assert sorted(call.status for call in world.of("picture")) == [200] * 4 + [503]


def test_sections_that_gather_at_once_share_a_reading(install, world, files):
    report_id = install.start("Mooring", THREE, files({"a.pdf": scan(3)}))
    install.worker()
    install.wait(report_id)
    assert len(world.of("picture")) == 3


def test_pictures_keep_to_their_share_of_a_budget(install, world, files):
    world.picture = lambda call: f"{FEE} " * 150
    report = install.research("Mooring", ONE, files({"a.pdf": scan(30)}), token_budget=30_000)
    assert report.status == "completed" and report.usage.tokens <= 30_000
    assert 1 < len(world.of("picture")) < 10
    assert any("–30" in warning and "token_budget" in warning for warning in report.warnings)


@pytest.mark.parametrize("reply", [NO_VISION, Reply("NO PICTURE")])
def test_a_model_without_vision_says_what_was_not_read(install, world, files, reply):
    answering(world, "picture", lambda call: reply)
    options = files({"a.pdf": scan(12), "notes.txt": b"The mooring fee is due in May."})
    report = install.research("Mooring", ONE, options)
    assert (
        report.status == "completed" and len({sent(c).tobytes() for c in world.of("picture")}) == 2
    )
    assert any("a.pdf" in warning and "[ocr]" in warning for warning in report.warnings)


@pytest.mark.slow
@pytest.mark.parametrize("offline", [False, True])
def test_ocr_stands_in_for_a_model(install, world, files, monkeypatch, offline):
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    answering(world, "picture", lambda call: NO_VISION)
    options = files({"fees.png": saved(page(), "PNG")}, **OFFLINE if offline else {})
    assert "450 crowns" in install.research("Mooring fee", ONE, options).content
    assert not (offline and world.calls)


def test_an_offline_brief_sends_nothing(install, world, files):
    options = files({"fees.png": saved(page(), "PNG"), "notes.txt": FEE.encode()}, **OFFLINE)
    report = install.research("Mooring fee", ONE, options)
    assert not world.calls and any("fees.png" in warning for warning in report.warnings)


@pytest.mark.parametrize(
    "refusal", [Reply({"error": {"message": "Content Exists Risk"}}, 400), Reply("NO PICTURE")]
)
def test_a_refused_picture_costs_only_itself(install, world, files, refusal):
    answering(world, "picture", lambda call: refusal if sent(call).width == 500 else None)
    pictures = {"a.png": saved(page(size=(500, 500)), "PNG"), "b.png": saved(page(), "PNG")}
    report = install.research("Mooring", ONE, files(pictures))
    assert "450 crowns" in report.content and "b.png" in report.content


def test_a_picture_is_read_at_its_address(install, world):
    picture = Reply(saved(page(), "JPEG"), headers={"Content-Type": "image/jpeg"})
    plan = install.plan(
        "Mooring",
        options={"search_api": "tavily"},
        sources=serve(world, {"fees": picture}),
        depth="quick",
    )
    assert not world.of("picture")
    install.service.update_report_outline(plan.report_id, ONE, confirm=True)
    install.service.generate_report(plan.report_id)
    assert "450 crowns" in install.finish(plan.report_id).content
    assert len(world.of("picture")) == 1


def test_a_pages_chart_is_read_when_asked_for_and_outlives_a_change_of_its_page(install, world):
    words = "The mooring fee was raised again by the board, after it had met all that winter. "
    html = f'<html><body><article><p>{words * 3}</p><img src="chart"></article></body></html>'
    pages = {"news": Reply(html.encode(), headers={"Content-Type": "text/html"})}
    pages["chart"] = Reply(saved(page(), "PNG"), headers={"Content-Type": "image/png"})
    report = install.research("Mooring", ONE, sources=serve(world, pages)[:1])
    assert any("still unread stands beside" in c.last for c in world.calls if is_research(c))
    assert "450 crowns" in report.content

    pages["news"].body = html.replace(
        "</article>", "<p>Ferries sail at dawn.</p></article>"
    ).encode()
    install.service.refresh_report(report.report_id)
    install.finish(report.report_id)
    assert [claim.verdict for claim in install.service.get_claims(report.report_id)] == [
        "supported"
    ]
    assert len(world.of("picture")) == 1


@pytest.mark.parametrize("asks", [False, True])
def test_a_chart_in_a_pdf_is_read_only_when_asked_for(install, world, files, asks):
    typst = pytest.importorskip("typst", reason="needs the export extra")
    bars = "".join(f"#rect(width: {n}cm, height: 1cm, fill: blue)" for n in (2, 5, 3))
    options = files({"a.pdf": typst.compile(f"The mooring fee is in the chart. {bars}".encode())})
    if not asks:
        world.research = lambda call: {"queries": ["mooring fee"]}
    report = install.research("Mooring", ONE, options)
    assert len(world.of("picture")) == asks == ("450 crowns" in report.content)
    assert not asked_twice(world)


@pytest.mark.parametrize("suffix", ["docx", pytest.param("doc", marks=pytest.mark.slow)])
def test_a_table_pasted_into_word_is_read_when_asked_for(install, world, files, suffix):
    data = word_file("The mooring fee is in the table.", saved(page(), "PNG"), "Table 1")
    if suffix == "doc":
        if not libreoffice.find_program():
            pytest.skip("needs LibreOffice")
        data = libreoffice.convert(data, libreoffice.Conversion("MS Word 2007 XML", "doc"))
    report = install.research("Mooring", ONE, files({f"a.{suffix}": data}))
    [call] = world.of("picture")
    assert "450 crowns" in report.content and "whole content" in call.text
    assert install.service.get_evidence(report.report_id, 1)[0].from_picture


def test_a_refresh_reads_the_picture_that_has_replaced_a_cited_one(install, world, files):
    def save(words):
        pictures = saved(page(words), "PNG"), "Table 1"
        return files({"a.docx": word_file("The mooring fee is in the table.", *pictures)})

    report_id = install.research("Mooring", ONE, save("Old")).report_id
    save("New")
    world.picture = lambda call: "The mooring fee is 520 crowns."
    world.research = lambda call: {"queries": []}
    install.service.refresh_report(report_id)
    install.finish(report_id)
    assert len(world.of("picture")) == 2
    assert any("520 crowns" in call.text for call in world.of("prose"))


def test_a_question_finds_a_figure_that_was_read_but_not_cited(install, world, files):
    data = word_file("The mooring fee is in the table.", saved(page(), "PNG"))
    world.picture = lambda call: "Pilotage takes 75 minutes."
    report_id = install.research("Mooring", ONE, files({"a.docx": data})).report_id
    install.service.ask_report(report_id, "How long is pilotage?", wait_seconds=0)
    install.drain()
    assert "75 minutes" in world.of("prose")[-1].text


def test_scans_pasted_into_word_are_estimated_and_read(install, world, files):
    def estimated(count):
        data = word_file(*(saved(page(f"Page {n}"), "PNG") for n in range(count)))
        options = files({"a.docx": data})
        return options, install.service.create_report_plan("Fee", options, sections=ONE).at_most

    (_, small), (options, large) = estimated(1), estimated(3)
    assert large.tokens - small.tokens > 2 * 1024
    assert "450 crowns" in install.research("Mooring", ONE, options).content
    assert len(world.of("picture")) == 3


def test_a_quick_answer_reads_a_limited_number_and_documents_first(
    install, world, files, monkeypatch
):
    monkeypatch.setattr(reading, "MOST_FOR_AN_ANSWER", 4)
    photographs = {f"a{n}.png": saved(page(f"Boat {n}"), "PNG") for n in range(4)}
    options = files({"lease.pdf": scan(3), **photographs})
    asked = install.service.ask_report(None, "What is the fee?", options=options, wait_seconds=0)
    report = install.finish(asked.report_id)
    assert "450 crowns" in report.content and len(world.of("picture")) == 4
    [warning] = [warning for warning in report.warnings if "at most 4" in warning]
    assert "a3.png" in warning and "lease" not in warning
    install.research("Mooring", ONE, options)
    assert len(world.of("picture")) == 7


def test_deleting_a_report_leaves_no_picture_and_none_of_its_text(install, world, files):
    options = files({"fees.png": saved(page(), "PNG")})
    report = install.research("Mooring", ONE, options)
    # This one has not begun, and keeps the folder's cache in use.
    install.service.create_report_plan("Ferries", options, sections=ONE)
    install.service.delete_report(report.report_id)
    for file in filter(lambda path: path.is_file(), install.data.rglob("*")):
        data = file.read_bytes()
        assert b"450 crowns" not in data and b"WEBP" not in data, file
        for start in (n for n in range(len(data)) if data.startswith(b"\x78\x01", n)):
            assert "450 crowns" not in inflated(data[start:]), file


def inflated(data):
    try:
        return zlib.decompressobj().decompress(data).decode(errors="replace")
    except zlib.error:
        return ""
