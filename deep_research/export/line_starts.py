"""Keeps a citation from beginning a line in Word files and on slides.

Word, PowerPoint and WPS may break East Asian text before any bracket. An invisible joiner is no
cure, as they can draw it as a box, and a search stops at it. ISO 29500 instead lets a file list the
characters that can't begin a line (`noLineBreaksBefore` and `kinsoku`). LibreOffice ignores that
list, so it alone is given a joiner.
"""

import re
from typing import Any

from lxml import etree

from deep_research.export.layout import Inline, StyledText

# These replace a program's own lists, so they have all the usual punctuation too.
NEVER_FIRST = (
    "[!%),.:;>?]}¢°·―‖’”…‰′″℃∶、。々〃〉》」』】〕〗〞ゝゞ・ヽヾ！＂％＇），．：；？］｜｝～"
)
NEVER_LAST = "$([{£¥‘“〈《「『【〔〖〝＄（［｛￡￥"
JOINER = "\ufeff"
"""This is the older form of the word joiner, which our readers drop from a file's text."""
_CHOICES = "http://schemas.openxmlformats.org/markup-compatibility/2006"


def may_break_after(inline: Inline | None) -> bool:
    """Tell whether LibreOffice could start a new line with a bracket that follows this."""
    if isinstance(inline, StyledText):
        return not re.fullmatch("[A-Za-z0-9]", inline.text[-1:])
    return inline is not None


def hide_from_office(element: Any) -> None:
    """Make an element the fallback of an empty choice that requires only the element's namespace.

    Any program that follows the standard takes the choice. LibreOffice takes only a few that it lists.
    """
    choices = etree.Element(f"{{{_CHOICES}}}AlternateContent", nsmap={"mc": _CHOICES})
    element.addprevious(choices)
    etree.SubElement(choices, f"{{{_CHOICES}}}Choice", Requires=element.prefix)
    etree.SubElement(choices, f"{{{_CHOICES}}}Fallback").append(element)
