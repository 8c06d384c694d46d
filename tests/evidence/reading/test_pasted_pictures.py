"""Pictures in Word and PowerPoint files."""

import io

import pytest
from picture_files import page, saved, word_file
from PIL import Image

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document
from deep_research.evidence.reading.pictures import draw

PNG = saved(page(), "PNG")


def read(data):
    return read_document(data, "file:///a", leave_scans=True)


def test_a_picture_in_word_stands_between_the_words_around_it():
    document = read(word_file("Fees rose.", PNG, "Figure 1"))
    assert [figure.beside for figure in document.figures] == ["Fees rose.", "Figure 1"]
    assert not document.scans
    with pytest.raises(UnreadableError, match="has changed"):
        draw(word_file(saved(page("Other"), "PNG")), document.figures, False)


def test_a_word_file_of_pictures_alone_is_a_scan():
    assert len(read(word_file(PNG, saved(page("Other"), "JPEG"))).scans) == 2


def test_a_slides_picture_is_shown_as_cropped_and_a_logo_not_at_all():
    from pptx import Presentation
    from pptx.util import Cm

    deck = Presentation()
    titled, bare = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (5, 6))
    titled.shapes.title.text = "Fees"
    titled.shapes.add_picture(io.BytesIO(PNG), 0, 0, Cm(10)).crop_bottom = 0.25
    titled.shapes.add_picture(io.BytesIO(PNG), 0, 0, Cm(2))
    bare.shapes.add_picture(io.BytesIO(PNG), 0, 0, Cm(10))
    deck.save(file := io.BytesIO())
    document = read(file.getvalue())
    assert [[p.page for p in kind] for kind in (document.figures, document.scans)] == [[1], [2]]
    [drawn] = draw(file.getvalue(), document.figures, False)
    assert Image.open(io.BytesIO(drawn.jpeg)).size == (600, 600)
