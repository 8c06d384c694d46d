"""Defines the blocks of a section's tree, walks them, and writes them as Markdown."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from deep_research.core.records import Claim
from deep_research.prose.atoms import (
    CITATION,
    SPACE,
    VERBATIM,
    Atom,
    characters,
    fence_for,
    flatten,
    plain,
    write_atoms,
)
from deep_research.prose.escaping import escape_heading_end, escape_line_start


@dataclass(eq=False)
class Entry:
    """An entry is a table row, or a sentence or heading with one cell. A removed one has none."""

    cells: list[list[Atom]]
    header: "Entry | None" = None
    """In a row, this is the header of its table."""
    spaced: bool = False
    """This says whether a space separates the sentence from the next."""
    lead: "Entry | None" = None
    """This is the sentence that introduces the entry's list or table."""
    is_heading: bool = False
    """This is true of a subheading and of a table's header."""
    claim: Claim | None = None
    is_title: bool = False
    """This is true of the sentences of a bold line right above a table."""
    rests_on_lead: bool = False
    """This says whether the lead's citations stand for the entry, if it has none of its own."""
    code: tuple[str, ...] = ()
    """These are the code blocks right above and below the sentence's paragraph."""
    numbers_rows: bool = field(default=False, kw_only=True)
    """This is true of a table's header if the first column only counts the rows."""
    scope: tuple["Entry", ...] = field(default=(), repr=False)
    """These headings, captions and leads govern the entry. The outermost comes first."""

    @property
    def text(self) -> str:
        """Return the plain text without citations. A row's cells are joined by ` | `."""
        return " | ".join(map(plain, self.cells))

    @property
    def cited(self) -> tuple[int, ...]:
        """Return the ids that the entry cites, in order and without repeats."""
        return tuple(dict.fromkeys(n for cell in self.cells for atom in cell for n in atom.ids))

    @property
    def has_citation(self) -> bool:
        """Tell whether the entry has a citation, even one that names no passage."""
        return any(CITATION in flatten(cell) for cell in self.cells)

    @property
    def ends_with_colon(self) -> bool:
        """Tell whether the entry leads to whatever follows it."""
        return self.text.endswith((":", "："))

    def written(self, cite: Callable[[tuple[int, ...]], str]) -> str:
        """Return the entry as Markdown, with what `cite` writes for each citation."""
        cells = marked(self, cite)
        return write_row(cells) if self.header or len(cells) > 1 else write_atoms(cells[0])


@dataclass
class Paragraph:
    entries: list[Entry]

    @property
    def is_title(self) -> bool:
        """Tell whether this is the title of the table below it."""
        return any(entry.is_title for entry in self.entries)

    @property
    def is_bold(self) -> bool:
        """Tell whether all its words are bold. Markdown can't always make punctuation bold too."""
        atoms = [atom for entry in self.entries for atom in entry.cells[0]]
        words = [atom for atom in atoms if atom.kind in VERBATIM or atom.text.isalnum()]
        return bool(words) and all(atom.stars >= 2 for atom in words)


@dataclass
class Table:
    header: Entry
    rules: list[str]
    """These are the cells of the line under the header, such as `--:`, which align the columns."""
    entries: list[Entry]
    chart: str = ""
    """This is `line` or `bar` if the table is also to be drawn."""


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
    """This is a bulleted or numbered list."""

    start: int | None
    """This is the first item's number, or None for bullets."""
    items: list[list["Block"]]
    numbers: list[str] = field(default_factory=list)
    """These are the items' numbers as a user typed them, since they may be years."""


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
    """Return the entry's cells with a mark in place of each citation that names a passage."""

    def written(atom: Atom) -> list[Atom]:
        if atom.kind != "citation":
            return [atom]
        if not (text := mark(atom.ids) if atom.ids else ""):
            return []
        return [*characters(atom.text, atom.stars), Atom(text, atom.stars, "mark")]

    return [[part for atom in cell for part in written(atom)] for cell in entry.cells]


def write_blocks(blocks: Sequence[Block], cells: Cells, *, tight: bool = False) -> str:
    """Write blocks as Markdown. `cells` returns an entry's cells with its marks in place."""
    kept = [(block, text) for block in blocks if (text := _write(block, cells))]
    result, previous = "", None
    for block, text in kept:
        # Only these lists can interrupt a paragraph.
        nested = isinstance(block, Items) and block.start in (None, 1) and any(block.items[:1])
        if previous:
            result += "\n" if tight and nested and isinstance(previous, Paragraph) else "\n\n"
        result += text
        previous = block
    return result


def write_row(cells: Sequence[Sequence[Atom]]) -> str:
    return "| " + " | ".join(write_atoms(cell).replace("|", "\\|") for cell in cells) + " |"


def _write(block: Block, cells: Cells) -> str:
    match block:
        case Paragraph(entries):
            atoms = [a for e in entries if e.cells for a in cells(e)[0] + space_after(e)]
            return escape_line_start(write_atoms(atoms))
        case Table(header, rules, entries, chart):
            rows = [write_row(cells(entry)) for entry in entries if entry.cells]
            lines = [write_row(cells(header)), f"| {' | '.join(rules)} |", *rows]
            if chart:
                lines = [f"<!-- chart: {chart} -->", "", *lines]
            return "\n".join(lines)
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


def space_after(entry: Entry) -> list[Atom]:
    """Return the space that follows a sentence, if any, in the emphasis that it ends in."""
    return [SPACE._replace(stars=entry.cells[0][-1].stars)] if entry.spaced else []


def _item(marker: str, text: str) -> str:
    return marker + re.sub(r"\n(?!\n)", "\n" + " " * len(marker), text)
