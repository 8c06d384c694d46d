import io
import socket

import pypdfium2
import pytest
from evidence.reading.pdf.pdf_files import PROSE, cells, read, typeset

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document
from deep_research.evidence.reading.pdf import ocr

PICTURE = '#image(bytes((128,)), format: (encoding: "luma8", width: 1, height: 1), width: 100%)'


def read_pdf(data):
    return read_document(data, "file:///scan.pdf")


def scanned(data, degrees=0):
    pages = [page.render(scale=2).to_pil() for page in pypdfium2.PdfDocument(data)]
    first, *rest = (
        page.rotate(degrees, resample=3, expand=True, fillcolor="white") for page in pages
    )
    first.save(file := io.BytesIO(), "PDF", resolution=144, save_all=True, append_images=rest)
    return file.getvalue()


@pytest.mark.slow
def test_scan_with_nothing_legible_is_named(monkeypatch):
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    [unread] = read_pdf(typeset(f"{PROSE}#pagebreak(){PICTURE}")).unread
    assert (unread.id, unread.values["pages"]) == ("pdf_pages_illegible", ("2",))


def test_scanned_pages_are_named_with_the_extra(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    source = "#pagebreak()".join([PROSE, PICTURE, PICTURE, PICTURE, PROSE, PICTURE])
    [unread] = read_pdf(typeset(source)).unread
    assert "2–4, 6" in str(unread) and "[ocr]" in str(unread)
    with pytest.raises(UnreadableError, match=r"scanned.*\[ocr\]"):
        read_pdf(typeset(PICTURE))


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [1, 89])
def test_scan_is_recognised_offline(monkeypatch, degrees):
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    monkeypatch.setattr(ocr, "LONGEST_SIDE", 900)
    monkeypatch.delattr(socket, "socket")
    rows = (("Port", "Boats", "Fees"), ("Brest", "120", "3,400"), ("Caen", "80", "2,150"))
    source = (
        f"#set page(width: 11cm, height: 7cm)\n{PROSE}\n#table(columns: (1fr,) * 3, {cells(rows)})"
    )
    content = read_pdf(scanned(typeset(f"{source}#pagebreak()More follows."), degrees))
    assert [block.text or block.rows for block in content.blocks] == [
        PROSE.strip(),
        rows,
        "More follows.",
    ]


@pytest.mark.slow
def test_scan_loses_its_running_head_and_keeps_its_table_whole(monkeypatch):
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    monkeypatch.setattr(ocr, "LONGEST_SIDE", 900)
    rows = (("Port", "Boats", "Fees"), ("Brest", "120", "3,400"), ("Caen", "80", "2,150"))
    rows += (("Sete", "64", "1,900"),)
    tables = (f"#table(columns: (1fr,) * 3, {cells(part)})" for part in (rows[:2], rows[2:]))
    head = "#place(top, dy: -1.6cm)[Harbour yearbook]\n"
    source = "#set page(width: 11cm, height: 11cm, margin: 2cm)\n" + "#pagebreak()".join(
        head + table for table in tables
    )
    blocks = read_pdf(scanned(typeset(source))).blocks
    assert [block.text or block.rows for block in blocks] == ["Harbour yearbook", rows]


STAMP = "Downloaded by the harbour library on 3 May. Licensed for one reader only. " * 2


@pytest.mark.parametrize(
    "source",
    [
        f"#set page(footer: [{STAMP}])\n{PICTURE}",
        f"#set page(margin: 0pt, foreground: [{STAMP}])\n{PICTURE}#pagebreak(){PICTURE}",
    ],
)
def test_a_scan_with_only_a_stamp_is_a_scan(monkeypatch, source):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    with pytest.raises(UnreadableError, match="scanned"):
        read_pdf(typeset(source))


def test_a_stamped_scan_among_printed_pages_is_named(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    stamped = f"#page(margin: 0pt, foreground: [{STAMP}])[{PICTURE}]"
    [unread] = read_pdf(typeset(f"{PICTURE}\n{PROSE * 10}{stamped}")).unread
    assert unread.values["pages"] == ("2",)


def test_figures_printed_on_a_picture_are_no_stamp(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    fees = ["The fee is 300 crowns.", "The fee is 450 crowns."]
    pages = (f"#page(margin: 0pt, foreground: [{fee}])[{PICTURE}]" for fee in fees)
    assert " ".join(block.text for block in read("".join(pages))) == " ".join(fees)
