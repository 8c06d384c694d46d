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
