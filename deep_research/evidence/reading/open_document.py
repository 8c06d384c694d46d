"""Changes an OpenDocument file before it is converted, so that it still says the same afterwards."""

import io
import re
import zipfile

from deep_research.evidence.reading.archive import Archive

CONTENT = "content.xml"
HIDDEN_SECTIONS = (
    "//*[local-name()='section']"
    "[@*[local-name()='display']='none' or @*[local-name()='is-hidden']='true']"
)
CELL_WITH_VALUE = re.compile(rb"<table:table-cell (?=[^<]*office:value-type)[^<]*")
# A plain sum is kept, because it shows which rows are totals.
FORMULA = re.compile(rb'table:formula="(?!of:=SUM\(\[[.:$\w]+\]\)")[^"]*"')


def without_hidden_sections(data: bytes) -> bytes:
    """Empty a text's hidden sections. Word has no such thing, so they would show."""
    from lxml import etree

    archive = Archive(data)
    try:
        root = etree.fromstring(archive.read(CONTENT), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:  # It is encrypted or damaged, as LibreOffice will find.
        return data
    hidden = root.xpath(HIDDEN_SECTIONS)
    for section in hidden:
        del section[:]
    return _with_content(archive, etree.tostring(root)) if hidden else data


def with_saved_values(data: bytes) -> bytes:
    """Replace a workbook's formulas with their saved values, or some would be worked out again."""
    archive = Archive(data)
    content = b"".join(archive.pieces(CONTENT))
    if not FORMULA.search(content):
        return data
    return _with_content(archive, CELL_WITH_VALUE.sub(lambda x: FORMULA.sub(b"", x[0]), content))


def _with_content(archive: Archive, content: bytes) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in archive.names:
            if not name.startswith("Pictures/"):  # They are not read, and may be large.
                copy.writestr(name, content if name == CONTENT else archive.read(name))
    return file.getvalue()
