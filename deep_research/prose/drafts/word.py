"""Converts a draft in a Word file to Markdown, with its notes and links."""

import re
from itertools import groupby

from deep_research.evidence.document import Block
from deep_research.evidence.reading.docx_citations import CAPTION, LINK, read_cited_docx
from deep_research.evidence.reading.old_office import in_todays_format
from deep_research.messages import Message
from deep_research.prose.citations import URL
from deep_research.prose.escaping import escape_inline, escape_label, escape_line_start


def word_as_markdown(data: bytes) -> tuple[str, tuple[Message, ...]]:
    """Return the file as Markdown, and a message for each part that could not be read."""
    content = read_cited_docx(in_todays_format(data))
    # Notes go last, where they part no list and no table from its credit.
    blocks = sorted(content.blocks, key=lambda block: block.kind == "note")
    texts = []
    for kind, run in groupby(blocks, lambda block: block.kind):
        separator = "\n" if kind == "item" else "\n\n"
        texts.append(separator.join(map(_block, run)))
    return "\n\n".join(texts), content.unread


def _block(block: Block) -> str:
    text = _inline(block.text)
    if block.kind == "heading":
        return f"{'#' * block.level} {text}"
    if block.kind == "item":
        return text if re.match(r"\d+[.)] ", text) else f"- {text}"
    # A bold line is how a report titles its table.
    line = f"**{text}**" if block.text.startswith(CAPTION) else escape_line_start(text)
    if block.rows:
        rows = ["|".join(_inline(cell).replace("|", "\\|") for cell in row) for row in block.rows]
        rows.insert(1, "|".join(["---"] * len(block.rows[0])))
        return "\n".join([line, "", *(f"|{row}|" for row in rows)])
    return text if text.startswith("[") else line


def _inline(text: str) -> str:
    parts = LINK.split(text)
    written = [_words(parts[0])]
    for words, address, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        left = " " if words.startswith(" ") else ""
        right = " " if words.endswith(" ") else ""
        link = f"{left}[{escape_label(words)}](<{address}>){right}"
        written += [link if address else _words(words), _words(after)]
    return "".join(written)


def _words(text: str) -> str:
    """Escape text but leave its addresses as they are, so that they can be found again."""
    parts = re.split(f"(?i)({URL.pattern})", re.sub("[\ue001-\ue004]", "", text))
    return "".join(part if n % 2 else escape_inline(part) for n, part in enumerate(parts))
