"""Reads what was typed onto a page: a form's fields and boxes of free text.

They are annotations, which the page's own text lacks.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import POINTER, cast, create_string_buffer
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from deep_research.evidence.reading.content import line
from deep_research.evidence.reading.pdf.page import Box

TICKED, UNTICKED = "☒", "☐"
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD = 1 << 13


class Entry(NamedTuple):
    text: str
    box: Box
    """The box is in the file's coordinates."""


@contextmanager
def form_of(document: Any) -> Iterator[Any]:
    """Yield PDFium's handle on the document's fields.

    pypdfium2 makes none for a file that has lost its list of fields, as merged files often have.
    """
    settings = raw.FPDF_FORMFILLINFO(version=2)
    form = raw.FPDFDOC_InitFormFillEnvironment(document, settings)
    try:
        yield form
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(form)


def entries_of(page: Any, form: Any) -> list[Entry]:
    entries, box = [], raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        shown = not raw.FPDFAnnot_GetFlags(note) & _UNSEEN
        if shown and (text := line(_typed(note, page, form))) and raw.FPDFAnnot_GetRect(note, box):
            (x0, x1), (top, bottom) = sorted((box.left, box.right)), sorted((box.top, box.bottom))
            if x0 < x1:
                entries.append(Entry(text, Box(x0, top, x1, bottom)))
        raw.FPDFPage_CloseAnnot(note)
    raw.FORM_OnBeforeClosePage(page, form)
    return entries


def _typed(note: Any, page: Any, form: Any) -> str:
    kind = raw.FPDFAnnot_GetSubtype(note)
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
    if kind != raw.FPDF_ANNOT_WIDGET:
        return ""
    raw.FORM_OnAfterLoadPage(page, form)  # It does its work only once for a page.
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, note)
    match raw.FPDFAnnot_GetFormFieldType(form, note):
        case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
            state = _string(raw.FPDFAnnot_GetStringValue, note, b"AS") or value
            return UNTICKED if state in ("", "Off") else TICKED
        case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
            # The value may be a code for the option that is shown.
            labels = [
                _string(raw.FPDFAnnot_GetOptionLabel, form, note, n)
                for n in range(raw.FPDFAnnot_GetOptionCount(form, note))
                if raw.FPDFAnnot_IsOptionSelected(form, note, n)
            ]
            return ", ".join(labels) or value
        case raw.FPDF_FORMFIELD_TEXTFIELD:
            secret = raw.FPDFAnnot_GetFormFieldFlags(form, note) & _PASSWORD
            return "" if secret else _formatted(value, note, form)
        case raw.FPDF_FORMFIELD_PUSHBUTTON | raw.FPDF_FORMFIELD_SIGNATURE:
            return ""
    return _string(raw.FPDFAnnot_GetStringValue, note, b"V")  # PDFium ignores a nameless field.


def _formatted(value: str, note: Any, form: Any) -> str:
    """Return a percentage as it is shown. Its field holds 0.05 for 5%."""
    read_script = raw.FPDFAnnot_GetFormAdditionalActionJavaScript
    if "AFPercent_Format" in _string(read_script, form, note, raw.FPDF_ANNOT_AACTION_FORMAT):
        with suppress(ValueError):
            return f"{100 * float(value):.10g}%"
    return value


def _string(read: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's functions that fill a buffer with UTF-16."""
    buffer = create_string_buffer(read(*arguments, None, 0))
    read(*arguments, cast(buffer, POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw[:-2].decode("utf-16-le", "replace")
