"""Asks PDFium about a page's characters, at the least cost for each call.

A long document takes tens of millions of these calls. Most of the time of pypdfium2's own bindings
goes on checking and converting arguments, so here the arguments are prepared once for each page.
"""

import struct
from collections.abc import Iterator
from ctypes import (
    Array,
    byref,
    c_char,
    c_uint,
    c_ulong,
    c_void_p,
    cast,
    create_string_buffer,
)
from typing import Any, NamedTuple

import pypdfium2.raw as raw


def _unchecked(function: Any, result: Any = None) -> Any:
    """Bind a function again without its argument types. Each argument must then be its C type."""
    bare = type(function)(cast(function, c_void_p).value)
    bare.restype = result or function.restype
    return bare


_unicode = _unchecked(raw.FPDFText_GetUnicode)
_is_generated = _unchecked(raw.FPDFText_IsGenerated)
_text_object = _unchecked(raw.FPDFText_GetTextObject, c_void_p)
_loose_box = _unchecked(raw.FPDFText_GetLooseCharBox)
_origin = _unchecked(raw.FPDFText_GetCharOrigin)
_ink_box = _unchecked(raw.FPDFText_GetCharBox)
_matrix = _unchecked(raw.FPDFText_GetMatrix)
_font_info = _unchecked(raw.FPDFText_GetFontInfo)
_font_size = _unchecked(raw.FPDFText_GetFontSize)
_render_mode = _unchecked(raw.FPDFTextObj_GetTextRenderMode)
_fill_color = _unchecked(raw.FPDFPageObj_GetFillColor)

_PLACE = struct.Struct("4f2d")
"""This is an FS_RECTF, and then the x and y of an origin."""
_INK, _MATRIX = struct.Struct("4d"), struct.Struct("6f")
_FONT_NAME_BYTES = 128


class Style(NamedTuple):
    """A style is how a text object is set and painted, as PDFium tells it."""

    font: bytes
    size: float
    matrix: tuple[float, ...]
    """This is the part of the matrix that scales and turns."""
    mode: int
    color: tuple[int, ...] | None
    """This is the fill's red, green, blue and alpha."""


class TextPage:
    """It must not outlive the pypdfium2 text page that it is given."""

    def __init__(self, text: Any) -> None:
        self._count = text.count_chars()
        self._text = byref(text.raw.contents)
        self._place, self._place_parts = _buffer(_PLACE, 0, 16, 24)
        self._ink, self._ink_parts = _buffer(_INK, 0, 8, 16, 24)
        self._matrix = create_string_buffer(_MATRIX.size)
        self._color = (c_uint * 4)()
        self._color_parts = [byref(self._color, offset) for offset in (0, 4, 8, 12)]

    def codes(self) -> Iterator[int]:
        """Yield the code point of each character, in the order of their indexes."""
        text = self._text
        return (_unicode(text, index) for index in range(self._count))

    def is_generated(self, index: int) -> bool:
        return bool(_is_generated(self._text, index))

    def owner(self, index: int) -> int | None:
        """Return the address of the text object that the character belongs to."""
        address: int | None = _text_object(self._text, index)
        return address

    def place(self, index: int) -> tuple[float, ...]:
        """Return the left, top, right and bottom of the loose box, and the origin's x and y."""
        box, x, y = self._place_parts
        _loose_box(self._text, index, box)
        _origin(self._text, index, x, y)
        return _PLACE.unpack(self._place)

    def ink(self, index: int) -> tuple[float, ...]:
        """Return the left, right, bottom and top of the glyph itself."""
        _ink_box(self._text, index, *self._ink_parts)
        return _INK.unpack(self._ink)

    def style(self, index: int, owner: int) -> Style:
        text, item, name = self._text, c_void_p(owner), create_string_buffer(_FONT_NAME_BYTES)
        _matrix(text, index, self._matrix)
        _font_info(text, index, name, c_ulong(_FONT_NAME_BYTES), None)
        color = tuple(self._color[:]) if _fill_color(item, *self._color_parts) else None
        matrix = _MATRIX.unpack(self._matrix)[:4]
        return Style(name.value, _font_size(text, index), matrix, _render_mode(item), color)


def _buffer(layout: struct.Struct, *offsets: int) -> tuple[Array[c_char], list[Any]]:
    """Return memory for PDFium to write into, and a pointer to each of the offsets in it."""
    memory = create_string_buffer(layout.size)
    return memory, [byref(memory, offset) for offset in offsets]
