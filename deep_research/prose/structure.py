"""The blocks that a section may hold, and how they are written as Markdown."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from deep_research.core.records import Claim
from deep_research.prose.atoms import SPACE, Atom, characters, fence_for, plain, write_atoms
from deep_research.prose.escaping import escape_heading_end, escape_line_start


@dataclass(eq=False)
class Entry:
    """A sentence or heading, which has one cell, or a table row. A removed entry has none."""

    cells: list[list[Atom]]
    header: "Entry | None" = None
    """Of a row's table."""
    spaced: bool = False
    """Whether a space separates it from the next sentence."""
    lead: "Entry | None" = None
    """The sentence that introduces its list or table."""
    under: str = ""
    """The subheading above it."""
    is_heading: bool = False
    """A subheading, or a table's header."""
    claim: Claim | None = None
    is_title: bool = False
    """Whether it is in a bold line right above a table."""

    @property
    def text(self) -> str:
        """Plain, without citations. A row's cells are joined by ` | `."""
        return " | ".join(map(plain, self.cells))

    @property
    def cited(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(n for cell in self.cells for atom in cell for n in atom.ids))

    def written(self, cite: Callable[[tuple[int, ...]], str]) -> str:
        """As Markdown, with what `cite` writes for each citation."""
        cells = marked(self, cite)
        return write_row(cells) if self.header else write_atoms(cells[0])


@dataclass
class Paragraph:
    entries: list[Entry]

    @property
    def is_title(self) -> bool:
        """Tell whether this is the title of the table below it."""
        return any(entry.is_title for entry in self.entries)


@dataclass
class Table:
    header: Entry
    rules: list[str]
    entries: list[Entry]
    chart: str = ""
    """How it is also to be drawn: `line` or `bar`."""


@dataclass
class Heading:
    level: int
    entry: Entry


@dataclass(eq=False)
class Code:
    language: str
    text: str


@dataclass
class Quote:
    blocks: list["Block"]


@dataclass
class Items:
    start: int | None
    """None for bullets."""
    items: list[list["Block"]]
    numbers: list[str] = field(default_factory=list)
    """As a user typed them: they may be years."""


@dataclass
class Rule:
    pass


Block = Paragraph | Table | Heading | Code | Quote | Items | Rule
Cells = Callable[[Entry], list[list[Atom]]]


def walk(blocks: Sequence[Block], *, into_quotes: bool = True) -> Iterator[Block]:
    """Yield every block in reading order, including those inside lists and quotations."""
    for block in blocks:
        yield block
        if isinstance(block, Quote) and into_quotes:
            yield from walk(block.blocks)
        elif isinstance(block, Items):
            for item in block.items:
                yield from walk(item, into_quotes=into_quotes)


def marked(entry: Entry, mark: Callable[[tuple[int, ...]], str]) -> list[list[Atom]]:
    """The entry's cells with a mark for each citation that names a passage."""

    def written(atom: Atom) -> list[Atom]:
        if atom.kind != "citation":
            return [atom]
        if not (text := mark(atom.ids) if atom.ids else ""):
            return []
        return [*characters(atom.text, atom.stars), Atom(text, atom.stars, "mark")]

    return [[part for atom in cell for part in written(atom)] for cell in entry.cells]


def write_blocks(blocks: Sequence[Block], cells: Cells, *, tight: bool = False) -> str:
    """`cells` gives an entry with its marks in place."""
    kept = [(block, text) for block in blocks if (text := _write(block, cells))]
    result, previous = "", None
    for block, text in kept:
        # Only these lists can interrupt a paragraph.
        nested = isinstance(block, Items) and block.start in (None, 1) and any(block.items[:1])
        if previous:
            result += "\n" if tight and nested and isinstance(previous, Paragraph) else "\n\n"
        result, previous = result + text, block
    return result


def write_row(cells: Sequence[Sequence[Atom]]) -> str:
    return "| " + " | ".join(write_atoms(cell).replace("|", "\\|") for cell in cells) + " |"


def _write(block: Block, cells: Cells) -> str:
    match block:
        case Paragraph(entries):
            atoms = [a for e in entries if e.cells for a in cells(e)[0] + _gap(e)]
            return escape_line_start(write_atoms(atoms))
        case Table(header, rules, entries, chart):
            rows = [write_row(cells(entry)) for entry in entries if entry.cells]
            lines = [write_row(cells(header)), f"| {' | '.join(rules)} |", *rows]
            return f"<!-- chart: {chart} -->\n\n" * bool(chart) + "\n".join(lines)
        case Heading(level, entry):
            [atoms] = cells(entry)
            return f"{'#' * level} {escape_heading_end(write_atoms(atoms))}" if atoms else ""
        case Code(language, text):
            fence = fence_for(text, 3)
            return f"{fence}{language}\n{text}\n{fence}"
        case Quote(blocks):
            text = write_blocks(blocks, cells)
            return text and "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
        case Items(start, items, numbers):
            texts = [write_blocks(item, cells, tight=True) for item in items]
            return "\n".join(
                _item("- " if start is None else f"{numbers[n] if numbers else start + n}. ", text)
                for n, text in enumerate(texts)
            )
        case Rule():
            return "---"


def _gap(entry: Entry) -> list[Atom]:
    return [SPACE._replace(stars=entry.cells[0][-1].stars)] if entry.spaced else []


def _item(marker: str, text: str) -> str:
    return marker + re.sub(r"\n(?!\n)", "\n" + " " * len(marker), text)
