"""Asks PDFium about a page's characters, at the least cost for each call.

A long document takes millions of these calls. Most of the time of pypdfium2's own bindings goes on
checking and converting arguments, so here the arguments are prepared once for each page, and what
is needed of every character is fetched by `map`, which runs no Python between the calls.
"""

import re
import struct
import sys
from collections import deque
from ctypes import (
    PYFUNCTYPE,
    Array,
    byref,
    c_char,
    c_uint,
    c_ulong,
    c_ushort,
    c_void_p,
    cast,
    create_string_buffer,
)
from itertools import repeat
from typing import Any, NamedTuple

import pypdfium2.raw as raw


def _unchecked(function: Any, result: Any = None) -> Any:
    """Bind a function again without its argument types. Each argument must then be its C type.

    The call is so short that it keeps the interpreter's lock, which takes longer to hand over.
    """
    return PYFUNCTYPE(result or function.restype)(cast(function, c_void_p).value or 0)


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

SPACES = "\t\n\r \xa0\u3000"
_IN_DOUBT = "\ufffe"
"""PDFium's text has this for a hyphen at the end of a line, and for a glyph of no meaning."""
_BOX, _ORIGIN, _INK, _MATRIX = map(struct.Struct, ("4f", "2d", "4d", "6f"))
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
    """It must not outlive the pypdfium2 text page that it is given.

    A character is known by its index in `letters`. `indexes` leaves out the spaces, and for each of
    the rest there is an owner and the four sides of the room that it takes.
    """

    def __init__(self, page: Any) -> None:
        self._text = text = byref(page.raw.contents)
        self._origin, self._origin_parts = _buffer(_ORIGIN, 0, 8)
        self._ink, self._ink_parts = _buffer(_INK, 0, 8, 16, 24)
        self._matrix = create_string_buffer(_MATRIX.size)
        self._font = create_string_buffer(_FONT_NAME_BYTES)
        self._color = (c_uint * 4)()
        self._color_parts = [byref(self._color, offset) for offset in (0, 4, 8, 12)]

        self.letters = _letters(page)
        self.indexes = [n for n, letter in enumerate(self.letters) if letter not in SPACES]
        self.owners: list[int | None] = list(map(_text_object, repeat(text), self.indexes))
        """Each is the address of the text object that the character belongs to."""
        memory = create_string_buffer(_BOX.size * len(self.indexes))
        slots = map(byref, repeat(memory), range(0, len(memory), _BOX.size))
        deque(map(_loose_box, repeat(text), self.indexes, slots), maxlen=0)
        sides = memoryview(memory).cast("B").cast("f")
        self.lefts, self.tops, self.rights, self.bottoms = (sides[n::4] for n in range(4))

    def share_a_box(self, one: int, other: int) -> bool:
        """Tell whether two of `indexes` are printed in one place, as a ligature's letters are."""
        return all(side[one] == side[other] for side in (self.lefts, self.tops, self.rights))

    def is_generated(self, index: int) -> bool:
        return bool(_is_generated(self._text, index))

    def origin(self, index: int) -> tuple[float, ...]:
        _origin(self._text, index, *self._origin_parts)
        return _ORIGIN.unpack(self._origin)

    def ink(self, index: int) -> tuple[float, ...]:
        """Return the left, right, bottom and top of the glyph itself."""
        _ink_box(self._text, index, *self._ink_parts)
        return _INK.unpack(self._ink)

    def style(self, index: int, owner: int) -> Style:
        text, item, name = self._text, c_void_p(owner), self._font
        name.value = b""  # PDFium writes nothing if the font has no name that fits.
        _matrix(text, index, self._matrix)
        _font_info(text, index, name, c_ulong(_FONT_NAME_BYTES), None)
        color = tuple(self._color[:]) if _fill_color(item, *self._color_parts) else None
        matrix = _MATRIX.unpack(self._matrix)[:4]
        return Style(name.value, _font_size(text, index), matrix, _render_mode(item), color)


def _letters(page: Any) -> str:
    """Return one letter for each of the text page's characters."""
    text, count = byref(page.raw.contents), page.count_chars()

    def letter(index: int) -> str:
        code = _unicode(text, index)
        return chr(code if code <= sys.maxunicode else 0)

    units = (c_ushort * (count + 1))()
    written = raw.FPDFText_GetText(page, 0, count, units)
    whole = bytes(units)[:-2].decode("utf-16-le", "surrogatepass")
    if written != count + 1 or len(whole) != count:  # Some were left out, or two halves joined.
        return "".join(map(letter, range(count)))
    return re.sub(_IN_DOUBT, lambda found: letter(found.start()), whole)


def _buffer(layout: struct.Struct, *offsets: int) -> tuple[Array[c_char], list[Any]]:
    """Return memory for PDFium to write into, and a pointer to each of the offsets in it."""
    memory = create_string_buffer(layout.size)
    return memory, [byref(memory, offset) for offset in offsets]
