import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from picture_files import page, saved, scan
from PIL import Image, ImageDraw

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document
from deep_research.evidence.reading.pictures import blocks_in_reply, draw


def scans_in(data, name="a.png"):
    return read_document(data, f"file:///{name}", leave_scans=True).scans


def shown(data, name="a.png"):
    return [Image.open(io.BytesIO(d.jpeg)) for d in draw(data, scans_in(data, name), True)]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"])
def test_a_picture_is_known_by_its_bytes(format):
    [image] = shown(saved(page(), format), "no suffix")
    darkest, lightest = image.convert("L").getextrema()
    assert image.size == (600, 800) and darkest < 60 and lightest > 240


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "WEBP", "PNG"])
def test_a_photograph_is_sent_upright_and_without_its_metadata(format):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Maker"
    [image] = shown(saved(page().rotate(90, expand=True), format, exif=exif))
    assert image.size == (600, 800) and not image.getexif()
    assert image.convert("L").crop((0, 0, 600, 120)).getextrema()[0] < 60


def test_a_large_photograph_is_scaled_to_what_a_model_sees():
    [image] = shown(saved(page(size=(6000, 4500), mode="L"), "JPEG"))
    assert 1_600_000 < image.width * image.height < 1_700_000


def test_a_long_screenshot_is_cut_between_its_lines():
    long = Image.new("L", (1000, 9000), "white")
    for top in range(10, 8950, 47):
        for left in range(20, 900, 20):
            ImageDraw.Draw(long).rectangle((left, top, left + 8, top + 30), "black")
    strips = shown(saved(long, "PNG"))
    assert len(strips) == 6 and all(strip.width > 900 for strip in strips)
    assert sum(s.height * 1000 / s.width for s in strips) == pytest.approx(9000, abs=12)
    edges = [s.crop((0, y, s.width, y + 1)) for s in strips for y in (0, s.height - 1)]
    assert all(edge.getextrema()[0] > 200 for edge in edges)


def test_a_tiff_has_pages_and_an_animation_has_none():
    frames = [page("One"), page("Two", (700, 500))]
    tiff = saved(frames[0], "TIFF", frames[1])
    assert [s.page for s in scans_in(tiff)] == [1, 2]
    assert [image.size for image in shown(tiff)] == [(600, 800), (700, 500)]
    assert len(scans_in(saved(frames[0], "GIF", page("Two")))) == 1


@pytest.mark.parametrize("ink", ["black", "white"])
def test_lettering_on_a_clear_ground_stays_legible(ink):
    [image] = shown(saved(page(mode="RGBA", paper=(0, 0, 0, 0), ink=ink), "PNG"))
    darkest, lightest = image.convert("L").getextrema()
    assert lightest - darkest > 180


def test_sixteen_bits_of_grey_are_not_clipped():
    deep = page(mode="I", paper=60000, ink=5000).convert("I;16")
    assert shown(saved(deep, "PNG"))[0].getextrema()[0] < 60


def test_a_scanned_page_keeps_its_key_when_pages_are_added():
    two, three = ([s.key for s in scans_in(scan(count), "a.pdf")] for count in (2, 3))
    assert three[:2] == two and len(set(three)) == 3


@pytest.mark.parametrize("format", ["PNG", "PDF"])
def test_a_file_that_has_changed_is_not_drawn_in_place_of_the_old_one(format):
    with pytest.raises(UnreadableError, match="changed"):
        draw(saved(page("451"), format), scans_in(saved(page("450"), format), "a"), True)


def test_an_icon_is_left_out():
    with pytest.raises(UnreadableError, match="icon"):
        scans_in(saved(page(size=(32, 32)), "PNG"))


@settings(max_examples=25, deadline=None)
@given(st.sampled_from(["PNG", "JPEG", "GIF"]), st.floats(0, 0.8))
def test_a_picture_that_is_cut_short_is_refused(format, share):
    data = saved(page(size=(200, 120)), format)
    with pytest.raises(UnreadableError):
        shown(data[: int(len(data) * share)])


def test_a_fenced_reply_is_read_as_markdown():
    [table] = blocks_in_reply("```markdown\n| Port | Fee |\n|---|---|\n| Brest | 450 |\n```")
    assert table.rows == (("Port", "Fee"), ("Brest", "450"))


def test_a_pages_figures_are_those_in_its_article():
    words = "The board met often that winter and read what each of its offices had sent in. " * 3
    html = (
        f'<html><body><nav><img src="/logo.png"></nav><article><p>{words}Fees rose.</p>'
        '<figure><img src="data:," data-src="fees.png"></figure><img src="dot.png" width="16">'
        f'<p>{words}</p></article><footer><img src="/badge.png"></footer></body></html>'
    )
    [figure] = read_document(html.encode(), "https://port.example/news/", "text/html").figures
    assert figure.address == "https://port.example/news/fees.png"
    assert figure.beside.endswith("Fees rose.")
    assert not read_document(html.encode(), "file:///news.html").figures
