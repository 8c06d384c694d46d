"""Tells which Office files must be converted before they can be read, and from what format.

The bytes decide. WPS saves Microsoft's formats under its own suffixes, and many a .doc is RTF.
"""

import io
import re

from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.libreoffice import Conversion, convert
from deep_research.evidence.reading.open_document import with_saved_values, without_hidden_sections

OLD_SUFFIXES = (".doc", ".wps", ".rtf", ".odt", ".ppt", ".pps", ".dps", ".odp")
OLD_SHEET_SUFFIXES = (".et", ".ods")

ZIP = b"PK\x03\x04"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=\{\\rtf)")
"""This matches what stands before the start of an RTF file."""
FROM_RTF = Conversion("Rich Text Format", "docx", lambda data: data[data.index(b"{") :])
# Without its formulas, a workbook keeps the values that were saved.
FROM_XML_WORKBOOK = Conversion(
    "MS Excel 2003 XML Orcus", "xlsx", lambda data: re.sub(rb'\sss:Formula="[^"]*"', b"", data)
)
BY_STREAM = {
    "worddocument": Conversion("MS Word 97", "docx"),
    "powerpoint document": Conversion("MS PowerPoint 97", "pptx"),
}
OPEN_DOCUMENT = b"application/vnd.oasis.opendocument."
BY_MEDIA_TYPE = {
    OPEN_DOCUMENT + b"text": Conversion("writer8", "docx", without_hidden_sections),
    OPEN_DOCUMENT + b"presentation": Conversion("impress8", "pptx"),
    OPEN_DOCUMENT + b"spreadsheet": Conversion("calc8", "xlsx", with_saved_values),
}


def conversion_of(data: bytes) -> Conversion | None:
    """Return the conversion for a document or a presentation, if it needs one."""
    if data.startswith(ZIP):
        return conversion_of_archive(Archive(data))
    if data.startswith(OLD_OFFICE):
        return _conversion_of_compound_file(data)
    return FROM_RTF if RTF.match(data) else None


def in_todays_format(data: bytes) -> bytes:
    conversion = conversion_of(data)
    return convert(data, conversion) if conversion else data


def conversion_of_archive(archive: Archive) -> Conversion | None:
    """Return the conversion for an OpenDocument file.

    There is none for .xlsb, because LibreOffice works its formulas out again and changes values.
    """
    if "mimetype" not in archive.names:
        return None
    return BY_MEDIA_TYPE.get(archive.read("mimetype").strip().removesuffix(b"-template"))


def _conversion_of_compound_file(data: bytes) -> Conversion | None:
    """Return the conversion for a file of Word or PowerPoint 97 to 2003.

    Only the outermost streams count, since a document may have a workbook inside it, or the reverse.
    """
    from xlrd.compdoc import CompDoc, CompDocError

    try:
        entries = CompDoc(data, logfile=io.StringIO()).dirlist
    except CompDocError:
        return None
    names = (entries[child].name.lower() for child in entries[0].children)
    return next((BY_STREAM[name] for name in names if name in BY_STREAM), None)
