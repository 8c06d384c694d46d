"""Recovers paragraphs, lists and headings from lines of text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from deep_research.evidence.currencies import SIGN
from deep_research.evidence.document import Block
from deep_research.evidence.reading.content import Content, grid, line
from deep_research.evidence.reading.dates import labelled_date
from deep_research.evidence.reading.source_code import code_block
from deep_research.evidence.text import HAN, WIDE, clean

WIDEST_WRAP = 132
SENTENCE_END = re.compile(r"[.!?:。！？：；…][\"'”’）)]*\s*$")
# Before a figure, a dash or a plus may be its sign.
BULLET = re.compile(r"\s*(?:[-+–] ++(?!\d)|\* +|[•●▪■◦\uf0b7\uf0a7\uf06c] *)")
NUMBERED = re.compile(
    r"\s*(?:\d{1,2}[.)] |\d{1,2}[、）]|[(（]\d{1,2}[)）]|[一二三四五六七八九十]+、)"
)
HEADING = re.compile(r"(#{1,6}) +(\S.{0,120})")
RULE = re.compile(r"\s*([-=~*_^+#])\1{2,}\s*")
FENCED = re.compile(r"^```[^\n`]*\n((?>(?:(?!```).*\n)*))``` *$", re.M)
FIGURE = re.compile(rf"[-+−(]?{SIGN}?\d[\d,.]*%?\)?")
SPACED_HAN = re.compile(f"[{HAN}]{{2}} +(?=[{HAN}]{{2}})")
ROW = re.compile(r"\s*(?:\|.*\||\+[-=+]+\+)\s*")
BORDER = re.compile(r"[\s|:=+-]*")


def read_plain(text: str) -> Content:
    """Read plain text. No character inside a line is taken for markup."""
    found: list[Block] = []
    for number, part in enumerate(FENCED.split(clean(text))):
        if number % 2:
            found.append(code_block(part))
            continue
        for chunk in re.split(r"\n\s*\n", part):
            found += _chunk(chunk.strip("\n").split("\n"))
    return Content(found, date=labelled_date(found))


def _chunk(lines: list[str]) -> Iterator[Block]:
    """Yield the blocks in lines that no blank line separates."""
    if RULE.fullmatch(lines[0]):
        lines = lines[1:]
    if len(lines) > 1 and RULE.fullmatch(lines[1]) and len(lines[0]) < 100:
        yield Block("heading", line(lines[0]), 1 if "=" in lines[1] else 2)
        lines = lines[2:]
    lines = [x for x in lines if x.strip() and not RULE.fullmatch(x)]
    if all(x.startswith(("    ", "\t")) for x in lines) and _looks_like_code("\n".join(lines)):
        yield code_block(textwrap.dedent("\n".join(lines)))
        return
    for are_rows, group in groupby(lines, lambda x: bool(ROW.fullmatch(x))):
        run = list(group)
        if are_rows and len(run) > 1:
            yield Block(
                "table",
                rows=grid(x.strip()[1:-1].split("|") for x in run if not BORDER.fullmatch(x)),
            )
            continue
        full = max(40, *map(_width, run))
        yield from map(_block, _unwrap(run, full) if _is_wrapped(run, full) else map(line, run))


def _block(text: str) -> Block:
    if found := HEADING.fullmatch(text):
        return Block("heading", found[2], len(found[1]))
    if found := BULLET.match(text):
        return Block("item", text[found.end() :])
    return Block("paragraph", text)


def _is_wrapped(lines: Sequence[str], full: int) -> bool:
    """Tell whether a sentence breaks off at the margin. If none does, each line is a paragraph."""
    if full > WIDEST_WRAP:
        return False
    for first, second in pairwise(lines):
        if _width(first) < 0.7 * full or SENTENCE_END.search(first.rstrip()[-10:]):
            continue
        if second.lstrip()[:1].islower() or first.rstrip().endswith((",", "，", "、")):
            return True
        if _width(first) + 1 + _width(second.split()[0]) > full and re.search(
            r"[，。]|[.,](?: |$)", second
        ):
            return True
    return False


def _looks_like_code(text: str) -> bool:
    return bool(re.search(r"(?m)^\s*[$#>] |[{}]\s*$|\);\s*$|\w ?= ?\S", text))


def _width(text: str) -> int:
    return len(text.rstrip()) + len(WIDE.findall(text))


def _unwrap(lines: Sequence[str], full: float) -> Iterator[str]:
    """Join the lines that were broken only because they reached `full` columns."""
    start = 0
    for end in range(1, len(lines) + 1):
        if end < len(lines) and _goes_on(lines[end - 1], lines[end], full):
            continue
        text = "\n".join(lines[start:end])
        start = end
        yield line(re.sub(r"(?<=[A-Za-z]-)\n *(?=[a-z])", "", text))


def is_row(text: str) -> bool:
    """Tell whether the line is a table's row.

    Joined to its neighbours, a row would lend its figures to the wrong name.
    """
    cells = text.split()
    if len(cells) < 3 or re.search("[，。；]|[a-z][,.;](?: |$)", text):
        return False
    figures = sum(bool(FIGURE.fullmatch(cell)) for cell in cells)
    return figures >= max(2, len(cells) * 0.4) or len(SPACED_HAN.findall(text)) in range(2, 12)


def _goes_on(text: str, following: str, full: float) -> bool:
    if HEADING.match(text) or HEADING.match(following) or BULLET.match(following):
        return False
    if following.startswith("\u3000"):
        return False
    if is_row(text) or is_row(following):
        return False
    ended = SENTENCE_END.search(text.rstrip()[-10:])
    if NUMBERED.match(following) and (ended or NUMBERED.match(text)):
        return False
    if ended:
        if _width(following) < 0.5 * full and not SENTENCE_END.search(following.rstrip()[-10:]):
            return False
        return _width(text) > 0.85 * full
    if following.lstrip()[:1].islower() or text.rstrip().endswith((",", "，", "、")):
        return True
    return _width(text) > 0.7 * full
