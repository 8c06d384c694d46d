"""Makes PDFs: typeset with Typst, or written by hand where Typst would not draw them so."""

import pytest

from deep_research.evidence.reading.pdf import read_pdf

PROSE = "The harbour board met in the spring and looked at the accounts of the past year. "


def typeset(source):
    typst = pytest.importorskip("typst", reason="needs the export extra")
    return typst.compile(source.encode(), ignore_system_fonts=True)


def read(source):
    return read_pdf(typeset(source)).blocks


def cells(rows):
    return "".join(f'"{cell}", ' for row in rows for cell in row)


def printed(x, y, text):
    return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET "


def drawn(*arguments, **options):
    return [block.text for block in drawn_blocks(*arguments, **options)]


def drawn_blocks(stream, font="Helvetica", page="", more=()):
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Count 1/Kids[3 0 R]>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R{page}"
        f"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/{font}>>>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        *more,
    ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    data = f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()
    return read_pdf(data).blocks
